"""Reporting which hosts and tasks a playbook has, without running it."""

import os
from collections.abc import Iterator
from typing import Any

from ansible.playbook.block import Block

from webapp.worker.inside import terminal
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around
from webapp.worker.reports import Report


def install() -> list[str]:
    """Return the options that make Ansible load the plays and stop."""

    @around(Change.PREVIEW)
    def run(original: Any, executor: Any) -> int:
        hosts: dict[str, list[str]] = {}
        tasks: list[str] = []
        for playbook in original(executor):
            for play in playbook["plays"]:
                executor._loader.set_basedir(
                    play._included_path or os.path.dirname(playbook["playbook"])
                )
                for host in executor._inventory.get_hosts(play.hosts):
                    groups = {group.name for group in host.get_groups()} - {"all"}
                    hosts[host.name] = sorted(groups)
                variables = executor._variable_manager.get_vars(play=play)
                for block in play.compile():
                    tasks += _task_names(block.filter_tagged_tasks(variables))
        terminal.report(Report.PREVIEW, hosts=hosts, tasks=tasks, text="")
        return 0

    return ["--list-hosts"]


def _task_names(block: Any) -> Iterator[str]:
    for task in (*block.block, *block.always):
        if isinstance(task, Block):
            yield from _task_names(task)
        elif not task.implicit:
            yield task.get_name()

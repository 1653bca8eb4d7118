"""Reporting which hosts, tasks and tags a playbook has, without running it."""

import os
import re
from collections.abc import Iterator
from typing import Any

from ansible.playbook.block import Block

from webapp.common.masking import MASK
from webapp.worker.inside import reporting
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around
from webapp.worker.inside.versions import action_of
from webapp.worker.reports import Report

_SECRET_NAME = re.compile(r"(?i)pass|pwd|secret|token|credential|vault|(^|_)(api)?key$")
_MAGIC = re.compile(
    r"groups|group_names|omit|vars|playbook_dir|(inventory|playdeck)_\w+|ansible_(facts|version"
    r"|verbosity|forks|limit|config_file|playbook_python|inventory_sources|\w+_(mode|tags))"
)


def install(with_variables: bool) -> list[str]:
    """Return the options that make Ansible load the plays and stop."""

    @around(Change.PREVIEW)
    def run(original: Any, executor: Any) -> int:
        hosts: dict[str, list[str]] = {}
        tasks: list[str] = []
        tags: set[str] = set()
        plays: list[dict[str, Any]] = []
        adds_hosts = has_empty_play = False
        for playbook in original(executor):
            for play in playbook["plays"]:
                executor._loader.set_basedir(
                    play._included_path or os.path.dirname(playbook["playbook"])
                )
                for host in executor._inventory.get_hosts(play.hosts):
                    groups = {group.name for group in host.get_groups()} - {"all"}
                    hosts[host.name] = sorted(groups)
                has_empty_play |= not executor._inventory.get_hosts(play.hosts, ignore_limits=True)
                variables = executor._variable_manager.get_vars(play=play)
                own: list[dict[str, Any]] = []
                plays.append(_listed(play) | {"hosts": ",".join(play.hosts), "tasks": own})
                for task in _chosen(play, variables):
                    tasks.append(task.get_name())
                    own.append(_listed(task, *play.tags))
                    adds_hosts |= action_of(task) == "add_host"
                if set(play.only_tags) == {"all"}:  # As `--list-tags` does.
                    play.only_tags = {"all", "never"}
                tags.update(
                    str(tag) for each in (play, *_chosen(play, variables)) for tag in each.tags
                )
        # As when a play on localhost makes a machine in an included file, for the next play.
        adds_hosts |= has_empty_play and not any(hosts.values())
        found = {"hosts": hosts, "tasks": tasks, "tags": sorted(tags), "adds_hosts": adds_hosts}
        if with_variables and hosts:
            found["variables"] = _variables_of(executor, next(iter(hosts)))
        reporting.report(Report.PREVIEW, **found, plays=plays, text="")
        return 0

    return ["--list-hosts"]


def _listed(each: Any, *more_tags: Any) -> dict[str, Any]:
    return {"name": each.get_name(), "tags": sorted({*map(str, [*each.tags, *more_tags])})}


def _variables_of(executor: Any, name: str) -> Any:
    """As they are written, like `ansible-inventory --host`."""
    host = executor._inventory.get_host(name)
    found = executor._variable_manager.get_vars(host=host, include_hostvars=False)
    return _masked({key: value for key, value in found.items() if not _MAGIC.fullmatch(key)})


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: MASK if _SECRET_NAME.search(str(k)) else _masked(v) for k, v in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    return MASK if "Encrypted" in type(value).__name__ else value


def _chosen(play: Any, variables: Any) -> Iterator[Any]:
    for block in play.compile():
        yield from _tasks(block.filter_tagged_tasks(variables))


def _tasks(block: Any) -> Iterator[Any]:
    for task in (*block.block, *block.always):
        if isinstance(task, Block):
            yield from _tasks(task)
        elif not task.implicit:
            yield task

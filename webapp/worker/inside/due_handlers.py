"""Which handlers each host is still owed. Ansible forgets them when a host fails or a run stops."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from ansible.playbook.handler import Handler

from webapp.rundir.vocabulary import ResultStatus
from webapp.worker.inside.reporting import report
from webapp.worker.inside.versions import action_of
from webapp.worker.reports import Report

_STOPPED = (ResultStatus.FAILED, ResultStatus.RESCUED, ResultStatus.UNREACHABLE)


class DueHandlers:
    """It reports each change, since a kill leaves no time for that."""

    def __init__(self, from_earlier_run: dict[str, list[str]]) -> None:
        self._lost = defaultdict(set, {host: {*each} for host, each in from_earlier_run.items()})
        """Those that Ansible no longer knows of."""
        self._notified: dict[str, set[str]] = defaultdict(set)
        self._including: dict[str, set[str]] = defaultdict(set)
        """Those whose included tasks are under way."""

    def note_result(self, host: str, task: Any, status: ResultStatus, batch: list[str]) -> None:
        including = self._including[host]
        over = including - {*_handlers_around(task)} if including else set()
        including -= over
        self._have_run(host, over)
        if status in _STOPPED:
            including.clear()
        elif not isinstance(task, Handler):
            return
        elif action_of(task) == "include_tasks" and status is not ResultStatus.SKIPPED:
            including.add(_label(task))
        else:
            for each in batch if task.run_once is True else [host]:
                self._have_run(each, {_label(task)})

    def notify(self, host: str, play: Any, notifications: Collection[str]) -> None:
        handlers = (each for name in notifications for each in _handlers_of(play, name))
        # A `meta` gives no result, and changes nothing on the host.
        labels = {_label(each) for each in handlers if action_of(each) != "meta"}
        if not labels <= self._notified[host]:
            self._notified[host] |= labels
            self._report(host)

    def end_batch(self, finished_hosts: Collection[str]) -> None:
        """On a finished host, what has not run was not meant to, as after `end_host`."""
        for host in finished_hosts:
            self._have_run(host, self._including.pop(host, set()))
            if self._notified.pop(host, None):
                self._report(host)
        for host, labels in self._notified.items():
            self._lost[host] |= labels
        self._notified.clear()

    def _have_run(self, host: str, labels: set[str]) -> None:
        if labels and labels & (self._notified[host] | self._lost[host]):
            self._notified[host] -= labels
            self._lost[host] -= labels
            self._report(host)

    def _report(self, host: str) -> None:
        report(Report.HANDLERS, host=host, names=sorted(self._notified[host] | self._lost[host]))


def _label(handler: Any) -> str:
    """As it is written, so that it holds no variable's value and is the same in a rerun."""
    place = os.path.basename(handler.get_path())
    name = str(handler._ds.get("name") or f"{handler.action} at {place}").strip()
    return f"{handler._role.get_name()} : {name}" if handler._role else name


def _handlers_around(task: Any) -> Iterator[str]:
    while task := task._parent:
        if isinstance(task, Handler):
            yield _label(task)


def _handlers_of(play: Any, notification: str) -> list[Any]:
    """As in Ansible, of those that share a name only the last counts."""
    handlers = [each for block in reversed(play.handlers) for each in block.block]
    named = [
        each
        for each in handlers
        if each.name
        and notification in (each.name, each.get_name(), each.get_name(include_role_fqcn=False))
    ]
    listening = {e.name or e._uuid: e for e in reversed(handlers) if notification in e.listen}
    return [*named[:1], *listening.values()]

"""Which handlers each host is still owed. Ansible forgets them when a host fails or a run stops."""

from collections.abc import Iterable, Iterator
from typing import Any

from webapp.worker.inside.reporting import report
from webapp.worker.reports import Report


class DueHandlers:
    """It reports each change, since a kill leaves no time for that."""

    def __init__(self, from_earlier_run: dict[str, list[str]]) -> None:
        self._earlier = {host: set(names) for host, names in from_earlier_run.items()}
        self._own: dict[str, set[str]] = {}

    def notify(self, host: str, play: Any, notifications: set[str]) -> None:
        names = set(_handlers_of(play, notifications))
        if not names <= (own := self._own.setdefault(host, set())):
            own |= names
            self._report(host)

    def has_run(self, host: str, handler: Any) -> None:
        for due in (self._own, self._earlier):
            due.get(host, set()).discard(handler.get_name().strip())
        self._report(host)

    def end_batch(self, finished_hosts: Iterable[str]) -> None:
        """What is left there was meant to be, as with `run_once` or `end_host`."""
        for host in finished_hosts:
            if self._own.pop(host, None):
                self._report(host)

    def _report(self, host: str) -> None:
        names = {*self._own.get(host, ()), *self._earlier.get(host, ())}
        report(Report.HANDLERS, host=host, names=sorted(names))


def _handlers_of(play: Any, notifications: set[str]) -> Iterator[str]:
    for handler in (each for block in play.handlers for each in block.block):
        names = (handler.name, handler.get_name(), handler.get_name(include_role_fqcn=False))
        if not notifications.isdisjoint([*names, *handler.listen]):
            yield handler.get_name().strip()

"""Counting a play's batches, and waiting between them, or between tasks, if the worker asks."""

import socket
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleOptionsError
from ansible.utils.helpers import pct_to_int

from webapp.common.sockets import receive_message
from webapp.worker.inside.reporting import report
from webapp.worker.reports import Report
from webapp.worker.scratch import Scratch


def goes_host_by_host(play: Any) -> bool:
    return str(play.strategy).endswith(("free", "host_pinned"))


class Batches:
    def __init__(self, scratch: Scratch, worker: socket.socket, pause_after: str | None) -> None:
        self._markers = {point: scratch.halt_marker(point) for point in ("task", "batch")}
        self._worker, self._pause_after = worker, pause_after
        self._play: Any = None
        self._is_canary = self._has_had_canary = False
        self.progress: dict[str, Any] = {}
        self.has_serial = False
        self.news: Callable[[], dict[str, Any]] = dict
        """Report the hosts that have finished, in case the run is stopped here."""

    def begin(self, play: Any, hosts: Callable[[], int]) -> None:
        if self._pause_after and not self.has_serial:
            raise AnsibleOptionsError(
                "`pause_after` needs a play with `serial`. Without, all hosts are one batch."
            )
        is_next = self._play is not None and self._play._uuid == play._uuid
        if self.progress:
            where = "after batch {batch} of {batches}".format_map(self.progress)
            self._wait("batch", where if is_next else "between two plays", self._is_canary)
        else:
            self._wait("task", "before its first task", is_canary=False)
        if is_next:
            self.progress = self.progress | {"batch": self.progress["batch"] + 1}
            return
        self._play, count, self._has_had_canary = play, hosts(), False
        self.progress = {"batch": 1, "batches": _count_batches(play.serial, count)}
        self.progress |= {"hosts_done": 0, "hosts": count, "in_step": not goes_host_by_host(play)}

    def end(self, hosts_done: int) -> None:
        self.progress = self.progress | {"hosts_done": self.progress["hosts_done"] + hosts_done}
        # A batch whose hosts had all failed in an earlier play gives nothing to look at.
        is_wanted = self._pause_after == "each_batch" or not self._has_had_canary
        self._is_canary = bool(
            self._pause_after and is_wanted and hosts_done and any(self._play.serial or [])
        )
        self._has_had_canary |= self._is_canary

    def before_task(self) -> None:
        """Only where the hosts keep in step is no other task under way now."""
        if self.progress.get("in_step"):
            self._wait("task", "between two tasks", is_canary=False)

    def _wait(self, point: str, where: str, is_canary: bool) -> None:
        if is_canary or self._markers[point].exists():
            report(Report.HALT, point=point, where=where, is_canary=is_canary, news=self.news())
            receive_message(self._worker)


def _count_batches(serial: list[Any], hosts: int) -> int:
    """The last size repeats, and one below 1 takes all that are left."""
    sizes, left, count = list(serial or [0]), hosts, 0
    while left > 0:
        size = pct_to_int(sizes[min(count, len(sizes) - 1)], hosts)
        left, count = left - size if size > 0 else 0, count + 1
    return count

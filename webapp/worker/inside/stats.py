"""Following `set_stats`, whose totals Ansible keeps without a note of which task set them."""

from collections.abc import Iterable, Mapping
from typing import Any

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around
from webapp.worker.inside.reporting import report
from webapp.worker.reports import Report

_WHOLE_RUN = "_run"


class Stats:
    def __init__(self) -> None:
        self._just_set: set[tuple[str, str]] = set()
        self._unreported: set[tuple[str, str]] = set()
        self._hidden: set[tuple[str, str]] = set()

        def note(original: Any, stats: Any, which: Any, what: Any, host: Any = None) -> None:
            self._just_set.add((host or _WHOLE_RUN, which))
            original(stats, which, what, host)

        around(Change.STATS_SET)(note)
        around(Change.STATS_ADDED)(note)

    def note_success(self, result: Mapping[str, Any]) -> None:
        """Ansible counts a result's stats just before it tells the callbacks of that result."""
        items = result.get("results")
        parts = [result, *(items if self._just_set and isinstance(items, list) else [])]
        if any(isinstance(part, Mapping) and "censored" in part for part in parts):
            self._hidden |= self._just_set
        self._unreported |= self._just_set
        self._just_set.clear()

    def report_news(self, stats: Any) -> None:
        """Before each task, since a run that is stopped never comes to its recap."""
        self._report(stats, self._unreported)
        self._unreported.clear()

    def report_totals(self, stats: Any) -> None:
        self._report(stats, [(host, name) for host, own in stats.custom.items() for name in own])

    def _report(self, stats: Any, which: Iterable[tuple[str, str]]) -> None:
        totals = [
            {
                "host": None if host == _WHOLE_RUN else host,
                "name": str(name),
                "value": stats.custom[host][name],
                "no_log": (host, name) in self._hidden,
            }
            for host, name in which
        ]
        if totals:
            report(Report.STATS, totals=totals)

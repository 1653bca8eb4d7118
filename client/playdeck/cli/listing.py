"""Lists as tables."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from playdeck.cli.following import printable

_HEADINGS = ("ID", "STATUS", "CREATED", "TOOK", "USER", "NAME")
_TELLING = ("scheduled", "frozen", "earlier_run", "stale", "superseded", "launcher_gone", "paused")


def table(runs: list[dict[str, Any]]) -> Iterator[str]:
    rows = [_HEADINGS, *map(_row, runs)]
    if any(places := [run.get("environment") for run in runs]):
        column = ["ENVIRONMENT", *(each or "-" for each in places)]
        rows = [(*row[:-1], place, row[-1]) for row, place in zip(rows, column, strict=True)]
    return in_columns(rows)


def local_time(time: str | None) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}" if time else "-"


def in_columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield printable("  ".join(map(str.ljust, row, widths))).rstrip()


def _row(run: dict[str, Any]) -> tuple[str, ...]:
    created = local_time(run["created_at"])
    status = run["status"] + (f" ({run['reason']})" if run["reason"] in _TELLING else "")
    return str(run["id"]), status, created, _took(run), run["user"], _name(run)


def _name(run: dict[str, Any]) -> str:
    if steps := run.get("steps"):
        waiting = "".join(
            f", {each['name']} waits" for each in steps if each["status"] == "waiting"
        )
        return f"{run['name']} (pipeline{waiting})"
    return f"{run['name']} (step of {run['parent']})" if run.get("parent") else str(run["name"])


def _took(run: dict[str, Any]) -> str:
    if not (run["started_at"] and run["finished_at"]):
        return "-"
    started, finished = (datetime.fromisoformat(run[k]) for k in ("started_at", "finished_at"))
    minutes, seconds = divmod(round((finished - started).total_seconds()), 60)
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"

"""The commands that ask the history."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import click
from click import option

from playdeck.cli.following import printable, run_of
from playdeck.cli.options import RUN_ID, json_option, moment, run_argument, with_server
from playdeck.client import Client
from playdeck.runs import Record

_HEADINGS = ("ID", "STATUS", "CREATED", "TOOK", "USER", "NAME")
_TELLING = ("scheduled", "frozen", "earlier_run", "stale", "superseded", "launcher_gone", "paused")
_LARGEST_PAGE = 1000


def _filtered(command: Callable[..., None]) -> Callable[..., None]:
    for add in (
        json_option,
        option("--until", type=moment, metavar="TIME", help="Only before this time."),
        option("--since", type=moment, metavar="TIME", help="Such as `2030-01-31`, or `24h`."),
        option("--user", help="Only this user's."),
        option("--host", help="Only on this host."),
        option("--environment", help="Only in this environment."),
        option("--template", help="Only of this template."),
        option(
            "-n", "--count", type=click.IntRange(1), default=20, help="How many. By default, 20."
        ),
    ):
        command = add(command)
    return command


@click.command()
@option("--status", help="Only with one of these statuses, joined by commas.")
@option("--parent", type=RUN_ID, metavar="RUN", help="Only the steps of this pipeline.")
@option("--top-level", is_flag=True, help="Leave out the steps of pipelines.")
@_filtered
@with_server
def ls(server: Client, count: int, as_json: bool, **filters: Any) -> None:
    """List the runs on a server, newest first."""
    found = server.runs(brief=not as_json, **_query(filters, count))
    _print(islice(found, count), as_json, table)


@click.command()
@click.argument("text")
@option("--status", help="Only with one of these statuses, joined by commas.")
@_filtered
@with_server
def search(server: Client, text: str, count: int, as_json: bool, **filters: Any) -> None:
    """List the runs that hold TEXT, in a name, a task or any output."""

    def rows(runs: list[Any]) -> Iterator[str]:
        hits = [
            (str(run.id), _local_time(run.created_at), run.hit["host"] or "-", run.hit["snippet"])
            for run in runs
        ]
        return _in_columns([("RUN", "CREATED", "HOST", "TEXT"), *hits])

    if not text.strip():
        raise click.UsageError("Give some text to search for.")
    found = server.search(text, brief=not as_json, **_query(filters, count))
    _print(islice(found, count), as_json, rows)


@click.command()
@option("--path", help="Only of this file, or below this folder.")
@_filtered
@with_server
def changes(server: Client, count: int, as_json: bool, **filters: Any) -> None:
    """List what runs have changed on hosts, newest first."""

    def row(each: Record) -> tuple[str, ...]:
        task = each.task + " (interrupted)" * each.interrupted
        return _local_time(each.time), str(each.run_id), each.user, each.host, task, each.path or ""

    headings = ("TIME", "RUN", "USER", "HOST", "TASK", "PATH")
    found = islice(server.changes(**_query(filters, count)), count)
    _print(found, as_json, lambda listed: _in_columns([headings, *map(row, listed)]))


@click.command()
@click.argument("q", required=False, metavar="[PART-OF-A-NAME]")
@option("--failing", is_flag=True, help="Only those whose failure still stands.")
@option("--drifted", is_flag=True, help="Only those that are drifted.")
@option("--fact", multiple=True, metavar="NAME=VALUE", help="Only those with this fact.")
@option("--facts", metavar="NAME,...", help="Show these facts.")
@json_option
@with_server
def hosts(server: Client, as_json: bool, **filters: Any) -> None:
    """List the hosts of past runs, and how each stands."""

    def rows(listed: list[Record]) -> Iterator[str]:
        facts = list(listed[0].facts) if listed else []
        cells = [
            (
                each.name,
                _standing(each),
                str(each.run_id),
                _local_time(each.last_seen_at),
                *("-" if value is None else str(value) for value in each.facts.values()),
            )
            for each in listed
        ]
        return _in_columns([("HOST", "STATUS", "RUN", "SEEN", *map(str.upper, facts)), *cells])

    _print(server.hosts(**_query(filters, _LARGEST_PAGE)), as_json, rows)


@click.command()
@run_argument
@option("--state", type=click.Choice(["drifted", "unknown", "in_sync"]), help="Only such hosts.")
@json_option
@with_server
def drift(server: Client, run_id: int, state: str | None, as_json: bool) -> None:
    """Show what a dry run would change on each host."""

    def lines(listed: list[Record]) -> Iterator[str]:
        for each in listed:
            yield f"{each.host}: {each.state}"
            for change in each.changes:
                yield f"  would change: {change['task']}"
                yield from (f"    {line}" for line in (change["diff"] or "").splitlines())
            yield from (f"  changed for real: {change['task']}" for change in each.made)
            yield from (f"  not checked: {gap['task']} ({gap['reason']})" for gap in each.unchecked)

    _print(run_of(server, run_id).drift(state=state), as_json, lines)


def _standing(host: Record) -> str:
    return ("unfinished" if host.unfinished else host.status) + ", drifted" * bool(
        host.get("drifted_in")
    )


def _query(filters: dict[str, Any], count: int) -> dict[str, Any]:
    return {k: v for k, v in filters.items() if v} | {"per_page": min(count, _LARGEST_PAGE)}


def _print(found: Iterable[Any], as_json: bool, show: Callable[[list[Any]], Iterable[str]]) -> None:
    for line in map(json.dumps, found) if as_json else map(printable, show(list(found))):
        click.echo(line)


commands = [ls, search, changes, hosts, drift]


def table(runs: list[dict[str, Any]]) -> Iterator[str]:
    rows = [_HEADINGS, *map(_row, runs)]
    if any(places := [run.get("environment") for run in runs]):
        column = ["ENVIRONMENT", *(each or "-" for each in places)]
        rows = [(*row[:-1], place, row[-1]) for row, place in zip(rows, column, strict=True)]
    return _in_columns(rows)


def _local_time(time: str | None) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}" if time else "-"


def _in_columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield printable("  ".join(map(str.ljust, row, widths))).rstrip()


def _row(run: dict[str, Any]) -> tuple[str, ...]:
    created = _local_time(run["created_at"])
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

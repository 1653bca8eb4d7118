"""What has changed on which host, and who did it. Dry runs and no-ops are left out."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from json import loads
from pathlib import PurePosixPath
from posixpath import normpath
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from webapp.core.background import caught_up
from webapp.core.reading.fields import Moment
from webapp.core.storage.database import LARGEST_INTEGER, changed_rows, db
from webapp.core.web.api_blueprint import Out, Time
from webapp.core.web.paging import BeforeKey, Page, next_page
from webapp.history import evidence
from webapp.history.models import Change, ChangesBacklog
from webapp.history.visits import interrupted_tasks
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType, ResultStatus
from webapp.runs.chunks import LineReader, events_with
from webapp.runs.diffs import diff_of
from webapp.runs.models import Run
from webapp.runs.results import PAGE_BYTES

_FEW = 2000
_RUNS_AT_ONCE = 200
_FILLING_A_FOLDER = ("git", "subversion", "synchronize", "unarchive")


class ChangeFilter(BeforeKey):
    host: str | None = None
    path: str | None = Field(None, description="A file, or a folder for all below it.")
    user: str | None = None
    template: str | None = None
    environment: str | None = None
    since: Moment | None = None
    until: Moment | None = None


class HostChangeOut(Out):
    id: int
    time: Time
    run_id: int
    run_name: str
    seq: int
    user: str
    template: str | None
    environment: str | None
    host: str
    task: str
    action: str
    path: str | None = Field(description="The file that it changed, if the task names one.")
    diff: str | None
    interrupted: bool = Field(description="Its run was stopped meanwhile. It may have done part.")


def list_changes(wanted: ChangeFilter) -> Page[HostChangeOut]:
    """Newest first."""
    query = sa.select(Change, Run.name, Run.environment).join(Run, Run.id == Change.run_id + 0)
    newest = query.where(*_conditions(wanted)).order_by(Change.time.desc(), Change.id.desc())
    rows = db.session.execute(newest.limit(wanted.per_page + 1)).all()
    reader, items, size = cache(LineReader), list[HostChangeOut](), 0
    for change, run_name, environment in rows[: wanted.per_page]:
        if size > PAGE_BYTES:
            break
        size += len(line := reader(change.run_id).line(change.seq))
        event = loads(line)
        event |= {column.name: getattr(change, column.name) for column in Change.__table__.c}
        event |= {"run_name": run_name, "environment": environment}
        path = change.path and normpath(change.path)
        items.append(HostChangeOut(**event | {"path": path, "diff": _diff_at(event, path)}))
    return Page(items=items, next=next_page(before=items[-1].id) if rows[len(items) :] else None)


def is_catching_up() -> bool:
    return db.session.scalar(sa.select(ChangesBacklog.run_id).limit(1)) is not None


def note_changes(run: Run, events: Iterable[Event]) -> None:
    own = {"run_id": run.id, "user": run.user, "template": run.template}
    if rows := [own | row for event in events for row in _rows(run, event)]:
        db.session.connection().execute(sa.insert(Change), rows)


def read_past_changes() -> None:
    waiting = sa.select(Run, ChangesBacklog.last_seq).join_from(ChangesBacklog, Run)
    for run, last_seq in db.session.execute(
        waiting.order_by(Run.id.desc()).limit(_RUNS_AT_ONCE)
    ).all():
        caught_up.wait()
        found = events_with(run.id, b'"changed"', b'"interrupted"')
        events = [e for e in found if e["seq"] <= last_seq and next(_rows(run, e), None)]
        if changed_rows(sa.delete(ChangesBacklog).filter_by(run_id=run.id)):
            note_changes(run, events)
        db.session.commit()


def _diff_at(event: Event, path: str | None) -> str | None:
    """Of a loop, only the items that changed this file."""
    own = [part for part in evidence.parts_of(event) if path and _file_of(part) == path]
    return diff_of({"results": own} if own else event.get("result", {}))


def _conditions(wanted: ChangeFilter) -> Iterator[sa.ColumnElement[bool]]:
    for name in ("host", "user", "template"):
        if value := getattr(wanted, name):
            yield getattr(Change, name) == value
    if wanted.environment:
        yield Run.environment.concat("") == wanted.environment
    if wanted.since:
        yield Change.time >= wanted.since
    if wanted.until:
        yield Change.time < wanted.until
    if wanted.before < LARGEST_INTEGER:
        nearest = (
            sa.select(Change.time).where(Change.id <= wanted.before).order_by(Change.id.desc())
        )
        last = nearest.limit(1).correlate(None).scalar_subquery()
        yield (Change.time <= last) & ((Change.time < last) | (Change.id < wanted.before))
    if wanted.path:
        yield _is_at(normpath(wanted.path).rstrip("/"))


def _is_at(path: str) -> sa.ColumnElement[bool]:
    """A stored path that ends in `/` stands for all that is in that folder."""
    folders = [f"{each}/" for each in PurePosixPath(path).parents]

    def is_near(column: Any) -> Any:
        is_below = (column >= f"{path}/") & (column < f"{path}0")  # "0" follows "/".
        return is_below | column.in_(folders)

    some = sa.select(Change.id).where(is_near(Change.path)).limit(_FEW).subquery()
    if not (count := db.session.scalar(sa.select(sa.func.count()).select_from(some))):
        return Change.path == path
    # A few are quick to sort. Many are quicker to find by walking back in time.
    column = Change.path if count < _FEW else Change.path.concat("")
    return sa.or_(column == path, is_near(column))


def _rows(run: Run, event: Event) -> Iterator[dict[str, Any]]:
    if event["type"] == EventType.END and not run.is_check:
        for host, task in interrupted_tasks(run, event):
            if evidence.could_find_a_change(task):
                yield _row(event, host, None) | {"seq": task["seq"], "interrupted": True}
    if event["type"] != EventType.RESULT or event["status"] == ResultStatus.SKIPPED:
        return
    has_changed = event["status"] == ResultStatus.CHANGED or event["result"].get("changed")
    if not has_changed or evidence.was_dry(event, run.is_check):
        return
    files = _files_of(event) or [None]
    delegates = event.get("delegated_to", []) if event.get("delegated") else []
    # A task on localhost that names no file mostly acts for its host, as through a cloud's API.
    hosts = [each for each in delegates if files[0] or each != "localhost"] or [event["host"]]
    if evidence.could_find_a_change(event):
        yield from (_row(event, host, file) for host in hosts for file in files)


def _row(event: Event, host: str, path: str | None) -> dict[str, Any]:
    time = datetime.fromisoformat(event["time"])
    return {"seq": event["seq"], "time": time, "host": host, "path": path, "interrupted": False}


def _files_of(event: Event) -> list[Any]:
    """Before 0.5, a result did not list them."""
    parts = [part for part in evidence.parts_of(event) if part.get("changed")]
    files = dict.fromkeys(map(normpath, event.get("files") or filter(None, map(_file_of, parts))))
    removed = {_file_of(part) for part in parts if _has_removed_a_folder(part)}
    fills = evidence.module_of(event) in _FILLING_A_FOLDER
    return [f"{each}/" if fills or each in removed else each for each in files]


def _has_removed_a_folder(part: dict[str, Any]) -> bool:
    before = diff.get("before") if isinstance(diff := part.get("diff"), dict) else None
    was_folder = isinstance(before, dict) and before.get("state") == "directory"
    return was_folder and part.get("state") == "absent"


def _file_of(part: dict[str, Any]) -> str | None:
    diffs = diffs if isinstance(diffs := part.get("diff"), list) else []
    places = (part, (part.get("invocation") or {}).get("module_args") or {})
    named = [each.get("dest") or each.get("path") for each in places]
    named += [each.get("before_header") for each in diffs if isinstance(each, dict)]
    return next((normpath(each) for each in named if each and isinstance(each, str)), None)

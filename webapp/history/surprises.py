"""Where an apply, or its second look, differs from what its dry run foresaw."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import Field

from webapp.common.edited_lines import edited_lines
from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.core.storage.off_loop import by_size
from webapp.core.web.api_blueprint import Out
from webapp.core.web.paging import AfterKey, Page, next_page
from webapp.history.evidence import parts_of
from webapp.history.findings import Findings, findings_of
from webapp.history.stable_results import steady
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType, ResultStatus
from webapp.runs.chunks import LineReader, events_with
from webapp.runs.diffs import NOT_SHOWN, diff_of, lines_of, raw_diffs
from webapp.runs.models import Run
from webapp.runs.retry import local_helpers


class Surprise(StrEnum):
    UNFORESEEN = auto()
    NOT_MADE = auto()
    DIFFERENT = auto()


class SurpriseOut(Out):
    kind: Surprise = Field(
        description="`unforeseen`: a change that the dry run did not show. "
        "`not_made`: one that it showed, and the apply did not make. `different`: another diff."
    )
    host: str
    task: str
    status: ResultStatus | None = Field(description="In the apply. Null if the task did not run.")
    run_id: int = Field(description="The apply, or the second look that stopped it.")
    seq: int | None = Field(description="That run's result.")
    dry_run_seq: int | None = Field(description="The dry run's result, if it has one.")
    unchecked: bool = Field(description="Whether the dry run said that it could not check this.")
    diff: str | None = Field(description="Of that run's result.")
    dry_run_diff: str | None


class _Step(NamedTuple):
    seq: int
    task: str
    path: str
    action: str
    status: ResultStatus


@dataclass(frozen=True)
class _Side:
    run_id: int
    is_check: bool
    findings: Mapping[str, Findings] = field(compare=False)


def surprises_of(run: Run) -> list[SurpriseOut]:
    """By host. Callers share the answer, and must not change it."""
    if not run.applies:
        raise Conflict(f"Run {run.id} is not the apply of a dry run.")
    if not run.status.ended:
        raise Conflict(f"Run {run.id} has not ended yet.")
    later = run if run.started_at else db.session.get(Run, run.second_look or 0)
    if not (later and later.status.ended and later.started_at):
        raise Conflict(f"Run {run.id} has not run.")
    if (dry_run := db.session.get(Run, run.applies)) is None:
        raise Conflict(f"Its dry run {run.applies} has been deleted.")
    return differences(run, dry_run, later)


def differences(apply: Run, dry_run: Run, later: Run) -> list[SurpriseOut]:
    """`later` is the apply itself, or its second look."""
    size = later.stored_bytes + dry_run.stored_bytes
    sides = [_Side(each.id, each.is_check, findings_of(each)) for each in (dry_run, later)]
    hosts, identity = frozenset(apply.exclusive_hosts or []), (str(db.engine.url), later.created_at)
    found = by_size(size, _compare, *sides, hosts, identity)
    before = sa.select(Run.id).where(Run.id.between(dry_run.id, apply.id - 1))
    if found and db.session.scalar(before.filter_by(applies=dry_run.id)):
        local = local_helpers(dry_run)  # Their changes were made with an earlier part.
        return [e for e in found if not (e.kind is Surprise.NOT_MADE and e.host in local)]
    return found


def page_of_surprises(run: Run, page: AfterKey) -> Page[SurpriseOut]:
    found, end = surprises_of(run), page.after + page.per_page
    return Page(items=found[page.after : end], next=next_page(after=end) if found[end:] else None)


def by_task(found: list[SurpriseOut]) -> list[list[SurpriseOut]]:
    """The hosts that have the same to tell together, and first what nothing warned of."""
    groups = defaultdict(list)
    for each in sorted(found, key=lambda each: (each.unchecked, each.kind is Surprise.NOT_MADE)):
        groups[
            each.kind,
            each.task,
            each.status,
            each.unchecked,
            each.diff if each.kind is Surprise.DIFFERENT else None,
        ].append(each)
    return list(groups.values())


@lru_cache(maxsize=8)
def _compare(dry_run: _Side, run: _Side, hosts: frozenset[str], _id: object) -> list[SurpriseOut]:
    dry_steps, steps = _steps(dry_run.run_id), _steps(run.run_id)
    readers, found = (LineReader(dry_run.run_id), LineReader(run.run_id)), []
    for host in sorted((dry_steps.keys() & hosts) | steps.keys()):
        foreseen, done = (each.findings.get(host, Findings()) for each in (dry_run, run))
        would, shown = set(foreseen.would_change), {*foreseen.would_change, *foreseen.changed}
        # In a real run, a task with `check_mode: true` only ever says what it would do.
        said = {*done.changed, *done.would_change}
        made = said if run.is_check else set(done.changed)
        for dry, real in _pairs(dry_steps[host], steps[host]):
            dry_seq, seq = dry.seq if dry else None, real.seq if real else None
            is_change = seq in made or (dry_seq in would and seq not in said)
            if not (is_change or (run.is_check and dry_seq in foreseen.gaps)):
                continue
            was, now = map(_event, readers, (dry_seq, seq))
            kind = Surprise.UNFORESEEN if seq in made else Surprise.NOT_MADE
            if not is_change:  # A task that cannot be checked may still name its files.
                if _find_the_same_files(was, now):
                    continue
                kind = Surprise.DIFFERENT
            elif seq in made and dry_seq in shown:
                if _make_the_same_change(was, now):
                    continue
                kind = Surprise.DIFFERENT
            found.append(
                SurpriseOut(
                    kind=kind,
                    host=host,
                    task=(now if real else was)["task"],
                    status=real.status if real else None,
                    run_id=run.run_id,
                    seq=seq,
                    dry_run_seq=dry_seq,
                    unchecked=dry_seq in foreseen.gaps,
                    diff=diff_of(now["result"]),
                    dry_run_diff=diff_of(was["result"]),
                )
            )
    return found


def _event(reader: LineReader, seq: int | None) -> Event:
    return json.loads(reader.line(seq)) if seq else {"result": {}}


def _find_the_same_files(*events: Event) -> bool:
    return len({each["files_before"] for each in events if "files_before" in each}) <= 1


def _make_the_same_change(*events: Event) -> bool:
    if not _find_the_same_files(*events):
        return False
    ran_at = [datetime.fromisoformat(each["time"]).timestamp() for each in events]
    was, now = (steady(_change_in(each), *ran_at) for each in events)
    before, after = (list(filter(None, map(_edit, each["diffs"]))) for each in (was, now))
    # Some modules give a diff in only one of the modes.
    is_one_sided = events[0].get("check_mode") != events[1].get("check_mode") and not (
        was["diffs"] and now["diffs"]
    )
    return was["items"] == now["items"] and (before == after or is_one_sided)


def _change_in(event: Event) -> dict[str, Any]:
    changed = (part for part in parts_of(event) if part.get("changed"))
    items = [part.get(str(part.get("ansible_loop_var"))) for part in changed]
    return {"items": items, "diffs": list(raw_diffs(event["result"]))}


def _edit(diff: dict[str, Any]) -> object:
    before, after = diff.get("before"), diff.get("after")
    if isinstance(before, dict) and isinstance(after, dict) and before.get("state") == "absent":
        # A dry run cannot tell the owner and the mode that a new folder will start with.
        return before.get("path"), after.get("state")
    lines = edited_lines(lines_of(before), lines_of(after))
    unseen = sorted(diff.keys() & NOT_SHOWN.keys())
    return (any(lines) and (diff.get("before_header"), lines)) or diff.get("prepared") or unseen


def _pairs(dry: list[_Step], real: list[_Step]) -> Iterator[tuple[_Step | None, _Step | None]]:
    """The same task's turns in their order. Its name may hold a value that differs each time."""
    for name in ("task", "action"):
        turns: dict[tuple[str, str], deque[_Step]] = defaultdict(deque)
        for step in dry:
            turns[step.path, getattr(step, name)].append(step)
        unmatched = []
        for step in real:
            if earlier := turns[step.path, getattr(step, name)]:
                yield earlier.popleft(), step
            else:
                unmatched.append(step)
        dry, real = sorted(step for left in turns.values() for step in left), unmatched
    yield from ((None, step) for step in real)
    yield from ((step, None) for step in dry)


def _steps(run_id: int) -> dict[str, list[_Step]]:
    hosts = defaultdict(list)
    for event in events_with(run_id, b'"duration"'):
        if event["type"] == EventType.RESULT:
            hosts[event["host"]].append(_Step(*(event[name] for name in _Step._fields)))
    return hosts

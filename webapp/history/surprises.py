"""Where an apply did something else than its dry run foresaw."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import lru_cache
from typing import NamedTuple

from pydantic import Field

from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.core.storage.off_loop import by_size
from webapp.core.web.api_blueprint import Out
from webapp.core.web.paging import AfterKey, Page, next_page
from webapp.history.findings import Findings, findings_of
from webapp.rundir.events import head
from webapp.rundir.vocabulary import EventType, ResultStatus
from webapp.runs.chunks import lines_after
from webapp.runs.models import Run


class Surprise(StrEnum):
    UNFORESEEN = auto()
    NOT_MADE = auto()


class SurpriseOut(Out):
    kind: Surprise = Field(
        description="`unforeseen`: a change that the dry run did not show. "
        "`not_made`: one that it showed, and the apply did not make."
    )
    host: str
    task: str
    status: ResultStatus | None = Field(description="In the apply. Null if the task did not run.")
    seq: int | None = Field(description="The apply's result.")
    dry_run_seq: int | None = Field(description="The dry run's result, if it has one.")
    unchecked: bool = Field(description="Whether the dry run said that it could not check this.")


class _Step(NamedTuple):
    seq: int
    task: str
    path: str
    action: str
    status: ResultStatus


@dataclass(frozen=True)
class _Side:
    run_id: int
    findings: Mapping[str, Findings] = field(compare=False)


def surprises_of(run: Run) -> list[SurpriseOut]:
    """By host. Callers share the answer, and must not change it."""
    if not run.applies:
        raise Conflict(f"Run {run.id} is not the apply of a dry run.")
    if not (run.status.ended and run.started_at):
        raise Conflict(f"Run {run.id} has not {'run' if run.status.ended else 'ended yet'}.")
    if (dry_run := db.session.get(Run, run.applies)) is None:
        raise Conflict(f"Its dry run {run.applies} has been deleted.")
    size, identity = run.stored_bytes + dry_run.stored_bytes, (str(db.engine.url), run.created_at)
    sides = [_Side(each.id, findings_of(each)) for each in (dry_run, run)]
    return by_size(size, _compare, *sides, identity)


def page_of_surprises(run: Run, page: AfterKey) -> Page[SurpriseOut]:
    found, end = surprises_of(run), page.after + page.per_page
    return Page(items=found[page.after : end], next=next_page(after=end) if found[end:] else None)


def by_task(found: list[SurpriseOut]) -> list[list[SurpriseOut]]:
    """The hosts that have the same to tell together, and first what nothing warned of."""
    groups = defaultdict(list)
    for each in sorted(found, key=lambda each: (each.unchecked, each.kind is Surprise.NOT_MADE)):
        groups[each.kind, each.task, each.status, each.unchecked].append(each)
    return list(groups.values())


@lru_cache(maxsize=8)
def _compare(dry_run: _Side, run: _Side, _identity: object) -> list[SurpriseOut]:
    dry_steps, steps = _steps(dry_run.run_id), _steps(run.run_id)
    found = []
    for host in sorted(dry_steps.keys() | steps.keys()):
        foreseen, done = (each.findings.get(host, Findings()) for each in (dry_run, run))
        for dry, real in _pairs(dry_steps[host], steps[host]):
            dry_seq, seq = dry.seq if dry else None, real.seq if real else None
            if (kind := _judge(dry_seq, foreseen, seq, done)) and (step := real or dry):
                found.append(
                    SurpriseOut(
                        kind=kind,
                        host=host,
                        task=step.task,
                        status=real.status if real else None,
                        seq=seq,
                        dry_run_seq=dry_seq,
                        unchecked=dry_seq in foreseen.gaps,
                    )
                )
    return found


def _judge(
    dry: int | None, foreseen: Findings, real: int | None, done: Findings
) -> Surprise | None:
    if real in done.changed:
        was_shown = dry in foreseen.would_change or dry in foreseen.changed
        return None if was_shown else Surprise.UNFORESEEN
    # A task with `check_mode: true` only ever says what it would do.
    is_missing = dry in foreseen.would_change and real not in done.would_change
    return Surprise.NOT_MADE if is_missing else None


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
    hosts, after = defaultdict(list), 0
    while lines := lines_after(run_id, after):
        after += len(lines)
        for line in lines:
            if (found := head(line)) and found.type == EventType.RESULT:
                event = json.loads(line)
                hosts[event["host"]].append(_Step(*(event[name] for name in _Step._fields)))
    return hosts

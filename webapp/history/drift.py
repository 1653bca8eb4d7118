"""What a dry run found: which hosts would change and how, and which it could not check."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

import sqlalchemy as sa
from pydantic import Field

from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Out
from webapp.core.web.paging import AfterName, Page, next_page
from webapp.history.findings import Findings, Gap, findings_of
from webapp.history.summary import excerpt_of
from webapp.runs.chunks import LineReader
from webapp.runs.diffs import diff_of
from webapp.runs.models import Run, RunHost
from webapp.runs.results import PAGE_BYTES, read_result
from webapp.runs.steps import refuse_pipeline

_MESSAGE_CHARACTERS = 1000


class State(StrEnum):
    """In the order in which they matter."""

    DRIFTED = auto()
    UNKNOWN = auto()
    IN_SYNC = auto()


class HostCheck(NamedTuple):
    state: State
    complete: bool
    findings: Findings


class DriftFilter(AfterName):
    state: State | None = None


class ChangeOut(Out):
    seq: int
    task: str
    action: str
    message: str
    diff: str | None


class UncheckedOut(Out):
    seq: int
    task: str
    action: str
    reason: Gap
    message: str


class HostDriftOut(Out):
    host: str
    state: State
    complete: bool = Field(description="False if the check failed or did not finish on the host.")
    skipped: int = Field(description="How many tasks were skipped, for whatever reason.")
    changes: list[ChangeOut] = Field(description="What would change.")
    made: list[ChangeOut] = Field(description="What tasks with `check_mode: false` did change.")
    unchecked: list[UncheckedOut] = Field(description="The tasks that could not tell.")


class DriftOut(Page[HostDriftOut]):
    counts: dict[State, int]


def host_checks(run: Run) -> dict[str, HostCheck]:
    """For every host that the dry run targets, in order of name."""
    refuse_pipeline(run)
    if not run.is_check:
        raise Conflict(f"Run {run.id} is not a dry run. Run it in check mode to see drift.")
    found = findings_of(run)
    targeted = sa.select(RunHost.host, RunHost.finished).where(RunHost.run_id == run.id)
    return {
        host: _judge(found.get(host), finished and run.status.ended)
        for host, finished in db.session.execute(targeted.order_by(RunHost.host))
    }


def leaves_nothing_to_do(run: Run) -> bool:
    """Whether this dry run has checked everything, and found no change."""
    checks = host_checks(run).values()
    return any(each.state is State.IN_SYNC for each in checks) and not any(
        found.would_change or found.has_more_to_do or not complete for _, complete, found in checks
    )


def count_states(checks: dict[str, HostCheck]) -> dict[State, int]:
    return dict.fromkeys(State, 0) | Counter(each.state for each in checks.values())


def drift(run: Run, wanted: DriftFilter, worst_first: bool = False) -> DriftOut:
    """A page of the hosts, by name, or else by state, with the unfinished ones first."""
    checks = host_checks(run)
    ranks = {state: rank for rank, state in enumerate(State)}

    def place(host: str) -> tuple[int, bool, str]:
        if not (worst_first and (check := checks.get(host))):
            return 0, False, host
        return ranks[check.state], check.complete, host

    start = place(wanted.after)
    hosts = [h for h in checks if place(h) > start and wanted.state in (None, checks[h].state)]
    hosts.sort(key=place)
    reader = LineReader(run.id)
    items: list[HostDriftOut] = []
    size = 0
    for host in hosts[: wanted.per_page]:
        if size > PAGE_BYTES:
            break
        items.append(shown := show_check(reader, host, checks[host]))
        size += sum(len(each.diff or "") for each in shown.changes + shown.made)
    more = next_page(after=items[-1].host) if len(hosts) > len(items) else None
    return DriftOut(items=items, next=more, counts=count_states(checks))


def show_check(reader: LineReader, host: str, check: HostCheck) -> HostDriftOut:
    found = check.findings
    return HostDriftOut(
        host=host,
        state=check.state,
        complete=check.complete,
        skipped=found.skipped,
        changes=_changes(reader, found.would_change),
        made=_changes(reader, found.changed),
        unchecked=[_unchecked(reader, seq, gap) for seq, gap in found.gaps.items()],
    )


def _judge(found: Findings | None, finished: bool) -> HostCheck:
    if found is None:
        return HostCheck(State.UNKNOWN, finished, Findings())
    has_failed = {Gap.FAILED, Gap.UNREACHABLE}.intersection(found.gaps.values())
    complete = finished and not (has_failed or found.is_cut_short)
    if found.would_change:
        return HostCheck(State.DRIFTED, complete, found)
    is_proved = complete and found.found_in_order and not (found.changed or found.gaps)
    return HostCheck(State.IN_SYNC if is_proved else State.UNKNOWN, complete, found)


def _changes(reader: LineReader, numbers: Iterable[int]) -> list[ChangeOut]:
    return [
        ChangeOut(
            seq=found.seq,
            task=found.task,
            action=found.action,
            message=excerpt_of(found, _MESSAGE_CHARACTERS),
            diff=diff_of(found.result),
        )
        for found in (read_result(reader, seq) for seq in numbers)
    ]


def _unchecked(reader: LineReader, seq: int, gap: Gap) -> UncheckedOut:
    found = read_result(reader, seq)
    message = excerpt_of(found, _MESSAGE_CHARACTERS)
    return UncheckedOut(seq=seq, task=found.task, action=found.action, reason=gap, message=message)

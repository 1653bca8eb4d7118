"""What a run in check mode found: which hosts would change, and how."""

from collections import Counter
from enum import StrEnum, auto

import sqlalchemy as sa
from pydantic import Field

from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Out
from webapp.core.web.paging import AfterName, Page, next_page
from webapp.history.summary import summary_of
from webapp.rundir.vocabulary import ResultStatus
from webapp.runs.chunks import LineReader
from webapp.runs.diffs import diff_of, shortened
from webapp.runs.models import Result, Run, RunHost
from webapp.runs.recap import recap_of
from webapp.runs.results import PAGE_BYTES, read_result


class State(StrEnum):
    DRIFTED = auto()
    UNKNOWN = auto()
    IN_SYNC = auto()


class DriftFilter(AfterName):
    state: State | None = None


class ChangeOut(Out):
    seq: int
    task: str
    action: str
    message: str
    diff: str | None


class HostDriftOut(Out):
    host: str
    state: State
    complete: bool = Field(description="False if the check failed or did not finish on the host.")
    skipped: int = Field(description="Tasks that were not checked, as `command` is not.")
    changes: list[ChangeOut]


class DriftOut(Page[HostDriftOut]):
    counts: dict[State, int]


def host_states(run: Run) -> dict[str, tuple[State, bool]]:
    """Each host's state, and whether its check came to the end. In order of name."""
    if not run.is_check:
        raise Conflict(f"Run {run.id} is not in check mode. Rerun it with `check` to see drift.")
    targeted = sa.select(RunHost.host, RunHost.finished).where(RunHost.run_id == run.id)
    recap, states = recap_of(run), {}
    for host, finished in db.session.execute(targeted.order_by(RunHost.host)):
        counts = Counter(recap.get(host, {}))
        complete = finished and run.status.ended and not counts["failed"] + counts["unreachable"]
        unchanged = State.IN_SYNC if complete else State.UNKNOWN
        states[host] = State.DRIFTED if counts["changed"] else unchanged, complete
    return states


def count_states(states: dict[str, tuple[State, bool]]) -> dict[State, int]:
    return dict.fromkeys(State, 0) | Counter(state for state, _ in states.values())


def drift(run: Run, wanted: DriftFilter) -> DriftOut:
    states = host_states(run)
    hosts = [
        host
        for host, (state, _) in states.items()
        if host > wanted.after and wanted.state in (None, state)
    ]
    numbers: dict[str, list[int]] = {host: [] for host in hosts[: wanted.per_page]}
    changed = sa.select(Result.host, Result.seq).where(
        Result.run_id == run.id,
        Result.status.in_([ResultStatus.CHANGED, ResultStatus.IGNORED]),
        Result.host.concat("").in_(numbers),
    )
    for host, seq in db.session.execute(changed.order_by(Result.seq)):
        numbers[host].append(seq)
    reader, recap = LineReader(run.id), recap_of(run)
    items: list[HostDriftOut] = []
    size = 0
    for host, seqs in numbers.items():
        if size > PAGE_BYTES:
            break
        changes = [change for seq in seqs if (change := _change(reader, seq))]
        size += sum(len(each.diff or "") for each in changes)
        state, complete = states[host]
        skipped = recap.get(host, {}).get("skipped", 0)
        items.append(
            HostDriftOut(
                host=host, state=state, complete=complete, skipped=skipped, changes=changes
            )
        )
    more = next_page(after=items[-1].host) if len(hosts) > len(items) else None
    return DriftOut(items=items, next=more, counts=count_states(states))


def _change(reader: LineReader, seq: int) -> ChangeOut | None:
    found = read_result(reader, seq)
    # Ansible's recap counts an ignored failure as a change if its module says so.
    if found.status is not ResultStatus.CHANGED and not found.result.get("changed"):
        return None
    return ChangeOut(
        seq=seq,
        task=found.task,
        action=found.action,
        message=shortened(summary_of(found.result), 1000),
        diff=diff_of(found.result),
    )

"""The tasks that go between passing and failing on one host."""

from collections import defaultdict
from itertools import pairwise

import sqlalchemy as sa
from pydantic import Field

from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Out
from webapp.history.evidence import PASSED
from webapp.history.models import HostVisit
from webapp.history.series import task_selections
from webapp.rundir.vocabulary import ResultStatus
from webapp.runs.chunks import LineReader
from webapp.runs.models import Result, RunHost
from webapp.runs.results import read_result

Verdicts = dict[str, dict[int, bool]]
"""By host and run, whether a task failed."""


class FlakyTaskOut(Out):
    task: str
    hosts: list[str]
    failed_runs: list[int]
    runs: int
    flips: int = Field(description="How often it went between passing and failing on one host.")


def flaky_tasks(run_ids: list[int]) -> list[FlakyTaskOut]:
    """A task that broke once and stayed so, or was mended once, is not flaky."""
    found = []
    for task, hosts in _verdicts(run_ids).items():
        flips = {
            host: sum(turns[a] != turns[b] for a, b in pairwise(sorted(turns)))
            for host, turns in hosts.items()
        }
        if flaky := sorted(host for host, times in flips.items() if times >= 2):
            turns = [turn for host in flaky for turn in hosts[host].items()]
            found.append(
                FlakyTaskOut(
                    task=task,
                    hosts=flaky,
                    failed_runs=sorted({run_id for run_id, failed in turns if failed}),
                    runs=len(dict(turns)),
                    flips=max(flips.values()),
                )
            )
    return sorted(found, key=lambda each: (-each.flips, each.task))


def _verdicts(run_ids: list[int]) -> dict[str, Verdicts]:
    """Of each task, on the hosts where it ever failed."""
    these = Result.run_id.in_(run_ids)
    host_failed = sa.exists().where(
        HostVisit.run_id == Result.run_id,
        HostVisit.host == Result.host,
        HostVisit.failed_seq > Result.seq,
    )
    # A rescue often only cleans up and then fails. The cause is the task that it rescued.
    was_rescued_in_vain = (Result.status == ResultStatus.RESCUED) & host_failed
    has_failed = (Result.status == ResultStatus.FAILED) | was_rescued_in_vain
    pair = Result.task, Result.host.concat("")  # An expression, to walk runs and not hosts.
    rows = (
        sa.select(*pair, Result.run_id, Result.seq, sa.func.max(has_failed))
        .where(these, Result.status.in_(PASSED) | has_failed)
        .where(sa.tuple_(*pair).in_(sa.select(*pair).where(these, has_failed).correlate(None)))
        .group_by(Result.run_id, *pair)
    )
    history: dict[str, Verdicts] = defaultdict(lambda: defaultdict(dict))
    examples: dict[str, tuple[int, int]] = {}
    for task, host, run_id, seq, failed in db.session.execute(rows):
        history[task][host][run_id] = failed
        if failed:
            examples[task] = run_id, seq
    for task, (run_id, seq) in examples.items():
        if read_result(LineReader(run_id), seq).action.rpartition(".")[2] == "fail":
            _add_silent_passes(history[task], run_ids)
    return history


def _add_silent_passes(verdicts: Verdicts, run_ids: list[int]) -> None:
    """`fail` never succeeds. It passes when a host comes through without running it."""
    whole = set(run_ids) - task_selections(run_ids).keys()
    finished = sa.select(RunHost.host, RunHost.run_id).where(RunHost.finished)
    for host, run_id in db.session.execute(finished.where(RunHost.run_id.in_(whole))):
        if host in verdicts:
            verdicts[host].setdefault(run_id, False)

"""Whether the runs of one template or playbook are getting slower, or flaky."""

from collections import Counter, defaultdict
from itertools import pairwise
from statistics import mean, median
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field

from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Out, Time
from webapp.history.evidence import PASSED
from webapp.history.models import HostVisit
from webapp.history.series import NO_ENVIRONMENT, Series, places_of, task_selections
from webapp.rundir.vocabulary import UNENDED, ResultStatus, Status
from webapp.runs.chunks import LineReader
from webapp.runs.models import Result, Run, RunDetails, RunHost, Step, StepStatus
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
    """Each task's outcomes, on the hosts where it ever failed."""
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


_MOST_TASKS = 10
_FEWEST_TO_JUDGE = 4
_NO_VERDICT = (ResultStatus.SKIPPED, ResultStatus.UNREACHABLE)


class TrendQuery(Series):
    runs: Annotated[int, Field(ge=1, le=500, description="How many of the latest runs.")] = 50


class PointOut(Out):
    id: int
    status: Status
    created_at: Time
    duration: float
    commit: str | None


class _Times(Out):
    mean: float
    longest: float
    latest: float
    runs: int


class SlowTaskOut(_Times):
    """Seconds on the task's slowest host."""

    task: str


class StepTimesOut(_Times):
    """Seconds from the step's start to its end, without any wait for approval."""

    step: str
    failures: int


class TrendsOut(Out):
    environment: str | None = Field(description="That of all of these runs.")
    inventory: str | None = Field(description="Theirs, if their template asks for one.")
    runs: list[PointOut] = Field(description="Oldest first.")
    slowdown: float | None = Field(
        description="The median duration of the later half of the successful runs over that of "
        "the earlier half."
    )
    slowest_tasks: list[SlowTaskOut]
    flaky_tasks: list[FlakyTaskOut]
    steps: list[StepTimesOut] = Field(description="For a pipeline, those that you may see.")


def trends(wanted: TrendQuery) -> TrendsOut:
    if places := places_of(wanted):
        inventory = wanted.inventory or places[0].inventory
        wanted = wanted.model_copy(update=places[0]._replace(inventory=inventory)._asdict())
    points = _points(wanted)
    run_ids = [each.id for each in points]
    return TrendsOut(
        environment=None if wanted.environment == NO_ENVIRONMENT else wanted.environment,
        inventory=wanted.inventory,
        runs=points,
        slowdown=_slowdown(_alike([each for each in points if each.status is Status.SUCCESSFUL])),
        slowest_tasks=_slowest(run_ids),
        flaky_tasks=flaky_tasks(run_ids),
        steps=_step_times(run_ids),
    )


def _points(wanted: TrendQuery) -> list[PointOut]:
    latest = (
        sa.select(Run.id, Run.status, Run.created_at, Run.commit, Run.started_at, Run.finished_at)
        .where(*wanted.conditions(), Run.is_check.is_(wanted.check))
        .where(Run.status.not_in(UNENDED), Run.started_at.is_not(None))
        .order_by(Run.id.desc())
        .limit(wanted.runs)
    )
    return [
        PointOut.model_validate(
            run._asdict()
            | {"duration": max(0, round((run.finished_at - run.started_at).total_seconds(), 3))}
        )
        for run in reversed(db.session.execute(latest).all())
    ]


def _alike(points: list[PointOut]) -> list[float]:
    """The durations of those with the most usual choice of hosts and tasks."""
    fields = ("$.limit", "$.hosts", "$.tags", "$.skip_tags", "$.start_at_task")
    chosen = sa.select(RunDetails.run_id, sa.func.json_extract(RunDetails.request, *fields))
    theirs = chosen.where(RunDetails.run_id.in_([each.id for each in points]))
    choices, durations = dict(db.session.execute(theirs).all()), defaultdict(list)
    for each in points:
        durations[choices.get(each.id)].append(each.duration)
    return max(durations.values(), key=len, default=[])


def _slowdown(durations: list[float]) -> float | None:
    half = len(durations) // 2
    if len(durations) < _FEWEST_TO_JUDGE or not (earlier := median(durations[:half])):
        return None
    return round(median(durations[-half:]) / earlier, 2)


def _slowest(run_ids: list[int]) -> list[SlowTaskOut]:
    on_host = (
        sa.select(Result.task, Result.run_id, sa.func.sum(Result.duration).label("seconds"))
        .where(Result.run_id.in_(run_ids), Result.status.not_in(_NO_VERDICT))
        .group_by(Result.run_id, Result.task, Result.host)
        .subquery()
    )
    in_run = sa.select(on_host.c.task, sa.func.max(on_host.c.seconds))
    in_run = in_run.group_by(on_host.c.run_id, on_host.c.task).order_by(on_host.c.run_id)
    seconds: dict[str, list[float]] = defaultdict(list)
    for task, longest in db.session.execute(in_run):
        seconds[task].append(round(longest, 3))
    tasks = (SlowTaskOut(task=task, **_times(each)) for task, each in seconds.items())
    return sorted(tasks, key=lambda each: -each.mean)[:_MOST_TASKS]


def _step_times(run_ids: list[int]) -> list[StepTimesOut]:
    ran = (
        sa.select(Step.name, Step.status, Run.started_at, Run.finished_at)
        .join(Run, Run.id == Step.run_id)
        .where(Step.pipeline_id.in_(run_ids), ~Step.is_kept)
        .order_by(Step.pipeline_id, Step.position)
    )
    seconds: dict[str, list[float]] = defaultdict(list)
    failures: Counter[str] = Counter()
    for name, status, started, finished in db.session.execute(ran):
        if started and finished:
            seconds[name].append(max(0, round((finished - started).total_seconds(), 3)))
            failures[name] += status.is_bad and status is not StepStatus.CANCELED
    return [
        StepTimesOut(step=name, failures=failures[name], **_times(each))
        for name, each in seconds.items()
    ]


def _times(seconds: list[float]) -> dict[str, Any]:
    average = round(mean(seconds), 3)
    return {"mean": average, "longest": max(seconds), "latest": seconds[-1], "runs": len(seconds)}

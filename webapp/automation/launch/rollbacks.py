"""When a pipeline's rollback runs, what it undoes, and what can be kept after it."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from webapp.automation.launch.hosts import hosts_of
from webapp.automation.launch.models import Terms
from webapp.automation.templates.step_graph import needs_of, steps_before
from webapp.automation.templates.steps import StepIn
from webapp.core.problems import Conflict
from webapp.core.storage.database import db
from webapp.history.visits import changed_hosts
from webapp.runs.models import Run, Step, StepStatus
from webapp.runs.retry import finished_hosts
from webapp.runs.steps import steps_of

_KEPT = (
    *("status", "message", "run_id", "has_run", "environment", "place"),
    *("outputs", "outputs_left_out", "secret_outputs"),
)

Steps = Mapping[str, Step]


def steps_by_name(pipeline_id: int) -> Steps:
    return {each.name: each for each in steps_of(pipeline_id)}


def before(step: Step, steps: Steps) -> list[Step]:
    """The earlier steps that the reader may see."""
    needs = {name: [n for n in each.needs if n in steps] for name, each in steps.items()}
    return [steps[name] for name in steps_before(step.name, needs)]


def is_called_for(step: Step, steps: Steps) -> bool:
    if step.when != "failure":
        needed = [steps[name] for name in step.needs]
        if step.when == "changed" and not any(map(_has_changed_a_host, needed)):
            return False
        return step.when == "always" or all(_went_well(each, steps) for each in needed)
    # What was rejected or refused has touched nothing, so there is nothing to undo.
    failed = (each for each in before(step, steps) if each.has_run and each.status.is_bad)
    return any(_answers_for(step, each) for each in failed)


def rollbacks_of(step: Step, steps: Steps) -> list[str]:
    """The rollbacks that could undo this step, in its own environment."""
    return [
        name
        for name, each in steps.items()
        if each.when == "failure" and each.environment == step.environment
        if step in before(each, steps) and _answers_for(each, step)
    ]


def terms_of_rollback(step: Step, steps: Steps) -> dict[str, Any]:
    undone = [each for each in before(step, steps) if each.has_run and _answers_for(step, each)]
    runs = [db.session.get(Run, each.run_id or 0) for each in undone if step.when == "failure"]
    real = [run for run in runs if run and run.started_at and not run.is_check]
    here = [db.session.get_one(Terms, r.id) for r in real if r.environment == step.environment]
    return {
        "undoes": sorted({str(run.template) for run in real}),
        "undoes_since": min((run.started_at for run in real if run.started_at), default=None),
        "is_rollback": bool(here),
        "is_approved": any(each.is_approved and step.name in each.rollbacks for each in here),
    }


def kept_steps(earlier_id: int, steps: list[StepIn]) -> dict[str, dict[str, Any]]:
    """Their columns, by name. A rollback that succeeded is not kept, as it follows a failure."""
    earlier, needs = steps_by_name(earlier_id), needs_of(steps)
    now = {step.name: (step.template, step.inventory, set(needs[step.name])) for step in steps}
    undone, kept = undone_steps(earlier_id), {}
    for name, step in earlier.items():
        chain = (step, *before(step, earlier))
        if step.status is not StepStatus.SUCCESSFUL or any(
            e.status.is_bad or e.name in undone for e in chain
        ):
            continue
        if now.get(name) != (step.template, step.inventory, set(step.needs)):
            raise Conflict(
                f"The step {name} succeeded in run {earlier_id}, but the pipeline has another "
                "in its place now. Run the whole pipeline again."
            )
        if later := _replaced_by(db.session.get(Run, step.run_id or 0)):
            raise Conflict(
                f"The step {name} succeeded in run {earlier_id}, but run {later} has been on its "
                "hosts since, with the same template. Run the whole pipeline again."
            )
        kept[name] = {column: getattr(step, column) for column in _KEPT} | {"is_kept": True}
    return kept


def unfinished_run(step: Step, steps: Steps) -> Run | None:
    """The earlier attempt at this step, if what it did on the hosts that it finished holds."""
    has_new_input = any(e.template and e.run_id and not e.is_kept for e in before(step, steps))
    attempt = None if has_new_input else _earlier_attempt(step)
    if not attempt or (attempt.template, attempt.place) != (step.template, step.place):
        return None
    then = steps_by_name(attempt.pipeline_id)
    if any(_has_followed_failure_of(each, attempt, then) for each in then.values()):
        return None
    run = db.session.get(Run, attempt.run_id or 0)
    if not (run and hosts_of(run.id)) or run.is_check:
        return unfinished_run(attempt, then)
    # Outputs may be made of every host's, so some hosts cannot give them.
    has_outputs = attempt.outputs or attempt.outputs_left_out
    return run if attempt.status.is_bad and not (has_outputs or _replaced_by(run)) else None


def last_try(step: Step) -> Run | None:
    """Its latest run in the pipelines from which its own has gone on."""
    attempt = _earlier_attempt(step)
    if not attempt or (attempt.template, attempt.place) != (step.template, step.place):
        return None
    run = db.session.get(Run, attempt.run_id or 0)
    return run if run and run.started_at else last_try(attempt)


def undone_steps(pipeline_id: int) -> list[str]:
    """The steps that succeeded, but whose work a rollback may have taken back."""
    steps, undone = steps_by_name(pipeline_id), set()
    for rollback in (each for each in steps.values() if each.when == "failure" and each.has_run):
        earlier, hosts = before(rollback, steps), _changed_by(rollback)
        # It may act from elsewhere, as through a cloud's API, on the hosts that failed.
        places = {each.place for each in (rollback, *(e for e in earlier if e.status.is_bad))}
        for step in (each for each in earlier if each.status is StepStatus.SUCCESSFUL):
            is_there = step.place in places and not step.place.endswith("/")
            if is_there or (step.environment == rollback.environment and hosts & _changed_by(step)):
                undone.add(step.name)
    return [name for name in steps if name in undone]


def _replaced_by(run: Run | None) -> int | None:
    """A run of its template, of no later try of its pipeline, that has since changed its work."""
    own = db.session.get(Terms, run.id) if run else None
    if not (run and own and own.line and run.started_at):
        return None
    tries = [run.parent]
    while (attempt := db.session.get(Run, tries[-1] or 0)) and attempt.continued_in:
        tries.append(attempt.continued_in)
    hosts = finished_hosts(run)
    since = (
        sa.select(Run).join(Terms, Terms.run_id == Run.id).filter_by(line=own.line, place=own.place)
    )
    for later in db.session.scalars(since.where(Run.started_at > run.started_at, ~Run.is_check)):
        if later.parent in tries:
            continue
        if hosts.intersection(changed_hosts(later) if later.status.ended else hosts_of(later.id)):
            return later.id
    return None


def _went_well(step: Step, steps: Steps) -> bool:
    """A step that had no change to answer, or no hosts, holds up nothing. An approval does."""
    if step.when == "changed" and step.status is StepStatus.SKIPPED and step.template:
        return all(_went_well(steps[name], steps) for name in step.needs)
    return step.status is StepStatus.SUCCESSFUL or step.had_no_hosts


def _has_changed_a_host(step: Step) -> bool:
    """Also in an attempt that failed, and from which its pipeline has gone on."""
    run = db.session.get(Run, step.run_id or 0)
    if changed_hosts(run) if run else step.is_kept:
        return True
    attempt = _earlier_attempt(step)
    return bool(attempt and _has_changed_a_host(attempt))


def _earlier_attempt(step: Step) -> Step | None:
    earlier = db.session.get(Run, db.session.get_one(Run, step.pipeline_id).rerun_of or 0)
    is_continued = earlier and earlier.continued_in == step.pipeline_id
    return steps_by_name(earlier.id).get(step.name) if earlier and is_continued else None


def _has_followed_failure_of(later: Step, step: Step, steps: Steps) -> bool:
    is_rollback = later.when == "failure" or "failure" in (later.edges or {}).values()
    return later.has_run and is_rollback and step in before(later, steps)


def _answers_for(rollback: Step, earlier: Step) -> bool:
    return earlier.name in rollback.needs or (
        earlier.place == rollback.place and not rollback.needs_only
    )


def _changed_by(step: Step) -> set[str]:
    run = db.session.get(Run, step.run_id or 0)
    return set(changed_hosts(run) if run and not run.is_check else ())

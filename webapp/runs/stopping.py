"""Stopping or pausing a run, at once or after its current task or batch."""

from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from webapp.core import audit
from webapp.core.problems import Conflict
from webapp.core.reading.fields import Schema
from webapp.core.settings import settings
from webapp.core.storage.database import db, lock_for_writing
from webapp.core.web.permissions import Actor
from webapp.rundir.halt import After, Halt
from webapp.rundir.vocabulary import UNENDED, Reason, Status
from webapp.runs.control import catch_up, require_control
from webapp.runs.find import get_run
from webapp.runs.models import Kind, Run

_BATCH = "A batch ends with its handlers and its `always`."


class CancelIn(Schema):
    after: After | None = Field(None, description=f"By default it stops at once. {_BATCH}")


class PauseIn(Schema):
    after: After = Field("task", description=_BATCH)


def cancel_run(run: Run, given: CancelIn, by: Actor) -> Run:
    """One that had not started has ended when this returns."""
    run = _locked(run, by)
    with_its_steps = Run.id.in_([run.id, run.second_look]) | (Run.parent == run.id)
    unended = sa.select(Run).where(with_its_steps, Run.status.in_(UNENDED))
    for each in db.session.scalars(unended.execution_options(populate_existing=True)).all():
        if given.after and each.started_at and each.kind is not Kind.PIPELINE:
            _halt(each, "cancel", given.after, by)
        else:
            each.stop_reason, each.stopped_by = Reason.USER, by.name
    _commit(run, audit.Action.CANCEL, by, given.after)
    return catch_up(run, lambda now: now.status.ended or now.started_at is not None)


def pause_run(run: Run, given: PauseIn, by: Actor) -> Run:
    run = _locked(run, by)
    if cause := _why_not_steered(run):
        raise Conflict(cause)
    if run.reason is Reason.PAUSED:
        raise Conflict(f"Run {run.id} is paused already.")
    _halt(run, "pause", given.after, by)
    _commit(run, audit.Action.PAUSE, by, given.after)
    return get_run(run.id)


def resume_run(run: Run, by: Actor) -> Run:
    run = _locked(run, by)
    if cause := _why_not_steered(run):
        raise Conflict(cause)
    if not (run.reason is Reason.PAUSED or run.stopping):
        raise Conflict(f"Run {run.id} is not paused, and is not about to pause or stop.")
    # Only a pause that the person has seen is ended, so a late click cannot pass a canary.
    _halt(run, "resume" if run.reason is Reason.PAUSED else "take_back", None, by)
    _commit(run, audit.Action.RESUME, by, None)
    seen = run.last_seq
    return catch_up(run, lambda now: now.reason is not Reason.PAUSED or now.last_seq > seen)


def _locked(run: Run, by: Actor) -> Run:
    require_control(run, by)
    lock_for_writing()
    if (run := get_run(run.id)).status.ended:
        raise Conflict(f"Run {run.id} has ended already: it is {run.status}.")
    return run


def _why_not_steered(run: Run) -> str | None:
    pipeline = db.session.get(Run, run.parent or 0)
    if run.stop_reason or (pipeline and pipeline.stop_reason):
        return f"Run {run.id} is being canceled, and that cannot be taken back."
    if run.kind is Kind.PIPELINE:
        return f"Run {run.id} is a pipeline. Pause or resume the run of one of its steps."
    if run.status is Status.QUEUED or not run.started_at:
        return f"Run {run.id} has not started. For a canary, launch it with `pause_after`."
    return None


def _halt(
    run: Run,
    action: Literal["pause", "cancel", "take_back", "resume"],
    after: After | None,
    by: Actor,
) -> None:
    is_going = run.reason is not Reason.PAUSED
    if after == "task" and is_going and run.progress and not run.progress["in_step"]:
        raise Conflict(
            f"In this play of run {run.id}, each host is at a task of its own, so they have no "
            "common point between tasks. Choose `after=batch`."
        )
    number = run.halt["number"] + 1 if run.halt else 1
    run.halt = Halt(number=number, action=action, after=after, user=by.name)


def _commit(run: Run, action: audit.Action, by: Actor, after: After | None) -> None:
    audit.record(by, action, f"runs/{run.id}", after=after)
    db.session.commit()
    settings().paths.wake_engine()

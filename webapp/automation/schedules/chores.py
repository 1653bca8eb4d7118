"""Firing the schedules whose time has come. The caller gives the time, so tests can choose it."""

import logging
import time
from datetime import datetime
from itertools import islice, takewhile
from typing import Any

import sqlalchemy as sa

from webapp.automation.launch.create import launch
from webapp.automation.launch.plan import BasedOn
from webapp.automation.schedules.models import Firing, FiringOutcome, Schedule
from webapp.automation.schedules.schema import launch_fields, times_after
from webapp.automation.templates.signals import launch_refused
from webapp.common.masking import MASK
from webapp.core.background import Chore, EachInParallel
from webapp.core.problems import Problem
from webapp.core.reading.fields import validate
from webapp.core.storage.database import changed_rows, db, now
from webapp.core.storage.sight import OUTSIDE, seeing
from webapp.core.storage.trimming import keep_newest
from webapp.core.web.permissions import Actor, Role
from webapp.runs.enqueue import Origin
from webapp.runs.models import Run, Trigger
from webapp.runs.request import RunRequest

log = logging.getLogger(__name__)

_FIRINGS_KEPT = 200
_MOST_COUNTED = 10_000


class _Changed(Exception):
    """The schedule was edited, deleted or fired since it was read."""


def due_schedules(now: datetime) -> list[int]:
    due = sa.select(Schedule.id).where(Schedule.due_at <= now, Schedule.paused_by.is_(None))
    return list(db.session.scalars(due.order_by(Schedule.due_at)))


def fire(schedule_id: int, now: datetime) -> None:
    """Start one run at most, however many times have passed."""
    schedule = db.session.get(Schedule, schedule_id, populate_existing=True)
    if schedule is None or schedule.due_at is None or schedule.due_at > now:
        return
    try:
        _DueFiring(schedule, schedule.due_at, now).take()
    except _Changed:
        db.session.rollback()


class _DueFiring:
    def __init__(self, schedule: Schedule, due_at: datetime, now: datetime) -> None:
        self._id, self._name, self._body = schedule.id, schedule.name, schedule.with_secrets
        shown = schedule.masked.get("extra_vars", {})
        self._secret_answers = [name for name, value in shown.items() if value == MASK]
        self._last_run_id, self._environments = schedule.last_run_id, schedule.environments
        self._environment = self._environments[0]
        passed = takewhile(lambda time: time <= now, times_after(schedule.masked, due_at))
        self._times = [due_at, *islice(passed, _MOST_COUNTED)]
        self._next = next(times_after(schedule.masked, now), None)
        self._origin = Origin(
            Actor(f"(schedule {self._name})", Role.OPERATOR, is_everywhere=True),
            Trigger.SCHEDULE,
            # In the run's own transaction, so that no crash can lose a time or fire it twice.
            on_stored=lambda run: self._record(FiringOutcome.STARTED, run_id=run.id),
        )

    def take(self) -> None:
        last = db.session.get(Run, self._last_run_id or 0, populate_existing=True)
        while last and last.goes_on_in:
            last = db.session.get(Run, last.goes_on_in, populate_existing=True)
        if last and (last.apply_pending or not last.status.ended):
            state = "about to be applied" if last.status.ended else last.status
            self._record(FiringOutcome.SKIPPED, f"Its last run, {last.id}, was {state}.")
        else:
            try:
                self._launch()
            except Problem as problem:
                db.session.rollback()
                log.warning("The schedule %s cannot launch: %s", self._name, problem.detail)
                self._environment = problem.environment or self._environment
                self._record(FiringOutcome.REFUSED, problem.detail)
                about: dict[str, Any] = {"origin": self._origin, "environment": self._environment}
                launch_refused.send(self._body["template"], cause=problem.detail, **about)
        db.session.commit()

    def _launch(self) -> None:
        request = {name: self._body.get(name) for name in ("template", "extra_vars")}
        request |= launch_fields(self._body)
        inherited = BasedOn(secret_answers=self._secret_answers)
        # A refusal is read in this environment, so it may name nothing of another.
        with seeing(frozenset({OUTSIDE, *self._environments})):
            launch(validate(RunRequest, request), self._origin, inherited)

    def _record(
        self, outcome: FiringOutcome, message: str | None = None, run_id: int | None = None
    ) -> None:
        unchanged = sa.update(Schedule).filter_by(
            id=self._id, due_at=self._times[0], paused_by=None
        )
        moved_on = unchanged.values(due_at=self._next, last_run_id=run_id or self._last_run_id)
        if not changed_rows(moved_on):
            raise _Changed
        *missed, due_at = self._times
        if missed:
            self._add(missed[0], FiringOutcome.SKIPPED, _missed(len(missed)), None)
        self._add(due_at, outcome, message, run_id)
        keep_newest(Firing.id, _FIRINGS_KEPT, Firing.schedule_id == self._id)

    def _add(
        self, due_at: datetime, outcome: FiringOutcome, message: str | None, run_id: int | None
    ) -> None:
        facts = {"due_at": due_at, "outcome": outcome, "message": message, "run_id": run_id}
        db.session.add(Firing(schedule_id=self._id, environment=self._environment or None, **facts))


def _missed(count: int) -> str:
    if count == 1:
        return "The server was not running at this time."
    at_least = "at least " if count == _MOST_COUNTED else ""
    return (
        f"The server was not running at this time, nor at {at_least}{count - 1} more of its times."
    )


# In parallel, because a launch that needs approval waits for its git server.
_firings = EachInParallel("firing of schedule", lambda each: fire(each, now()), threads=8)


def _fire_all() -> None:
    """Many schedules share a time such as midnight, so go on until none is left."""
    while due := due_schedules(now()):
        db.session.close()
        _firings.start_all(due)
        time.sleep(0.2)


chores = [Chore("schedules", every=5.0, work=_fire_all)]

"""Moving pipelines on. One has no worker and no slot: all that it knows is in the database."""

import time

from webapp.automation.launch.models import Pipeline
from webapp.automation.launch.pipeline_log import PipelineLog
from webapp.automation.launch.pipeline_progress import (
    any_under_way,
    due_pipelines,
    note_progress,
    verdict,
)
from webapp.automation.launch.step import launch_step
from webapp.core.background import EachInParallel
from webapp.core.settings import settings
from webapp.core.storage.database import db, lock_for_writing, now
from webapp.engine.active import stopped_without_worker
from webapp.engine.ingest import add_events
from webapp.rundir.events import Event, end_event
from webapp.rundir.vocabulary import EventType, Status
from webapp.runs.models import Kind, Run

_RETRY_SECONDS = 1.0


class Pipelines:
    def __init__(self) -> None:
        self.are_due = False
        """Whether one may have more to do, with nothing else to wake the engine for it."""
        self._any = True
        # In threads, since a launch may wait for a side job, which needs the engine's loop.
        self._threads = EachInParallel("pipeline", _move_on, threads=4)

    def advance(self, woken: bool) -> None:
        if woken:
            self._any = any_under_way()
        due = due_pipelines() if self._any else []
        self.are_due = bool(due)
        self._threads.start(due)


def begin(run_id: int) -> None:
    """The caller holds the write lock."""
    run = db.session.get_one(Run, run_id, populate_existing=True)
    if run.status is Status.QUEUED and not run.stop_reason:
        run.started_at = now()
        events: list[Event] = [{"type": EventType.STATUS, "status": Status.RUNNING, "reason": None}]
        add_events(
            run, events + ([end_event(Status.SUCCESSFUL)] if run.kind is Kind.APPROVAL else [])
        )
        settings().paths.wake_engine()
    db.session.commit()


def _move_on(run_id: int) -> None:
    """The next steps come first. The log can follow."""
    is_held_up = False
    while not is_held_up and (ready := _note_progress(run_id)):
        is_held_up = not all(launch_step(db.session.get_one(Run, run_id), name) for name in ready)
    if run := _locked(run_id):
        pipeline = db.session.get_one(Pipeline, run_id, populate_existing=True)
        log = PipelineLog(pipeline)
        events: list[Event] = list(log.news())
        if log.is_complete:
            events.append(stopped_without_worker(run) if run.stop_reason else verdict(run))
        pipeline.has_work = is_held_up or log.is_behind
        add_events(run, events)
    db.session.commit()
    if is_held_up:
        time.sleep(_RETRY_SECONDS)


def _note_progress(run_id: int) -> list[str]:
    ready = note_progress(run) if (run := _locked(run_id)) else []
    db.session.commit()
    return ready


def _locked(run_id: int) -> Run | None:
    lock_for_writing()
    run = db.session.get(Run, run_id, populate_existing=True)
    return None if run is None or run.status.ended else run

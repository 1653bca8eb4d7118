"""A pipeline's own events: its steps' logs, one at a time, and each change of a step's status."""

from collections.abc import Iterator, Sequence

from webapp.automation.launch.models import Pipeline
from webapp.core.storage.database import db
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import WAITS_FOR, EventType, Status
from webapp.runs.chunks import lines_after
from webapp.runs.models import Run, Step, StepStatus
from webapp.runs.steps import how_it_ended, steps_of
from webapp.runs.stream.batch import Batch

_WIDTH = 79
_MOST_AT_ONCE = 8


class PipelineLog:
    """The caller holds the write lock, and commits the events with what this has noted."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._steps: Sequence[Step] = steps_of(pipeline.run_id)

    @property
    def is_behind(self) -> bool:
        return self._next_speaker() is not None

    @property
    def is_complete(self) -> bool:
        return all(step.is_logged for step in self._steps)

    def news(self) -> Iterator[Event]:
        for _ in range(_MOST_AT_ONCE):
            if step := self._next_speaker():
                yield from self._turn_of(step)
        for step in self._steps:
            if step.status is not step.announced:
                step.announced = step.status
                yield _status_of(step)

    def _next_speaker(self) -> Step | None:
        speaker = next((each for each in self._steps if each.name == self._pipeline.speaker), None)
        if speaker and (_has_more(speaker) or speaker.status is StepStatus.RUNNING):
            return speaker if _has_more(speaker) else None
        self._pipeline.speaker = None
        # After a cancel, a step is skipped while one that it needs may still be running.
        logged = {each.name for each in self._steps if each.is_logged}
        due = (each for each in self._steps if logged.issuperset(each.needs) and _has_more(each))
        return next(due, None)

    def _turn_of(self, step: Step) -> Iterator[Event]:
        run_id = step.logged_run_id
        if run_id and (lines := lines_after(run_id, step.logged_seq)):
            if self._pipeline.speaker != step.name:
                self._pipeline.speaker = step.name
                more = ", continued" if step.logged_seq else ""
                yield _text(step, _heading(f"STEP [{step.name}] (run {run_id}{more})"))
            if text := Batch(step.logged_seq + 1, lines).coloured_log:
                yield _text(step, text)
            step.logged_seq += len(lines)
            return
        self._pipeline.speaker = None
        if run_id and run_id != step.run_id:
            step.logged_run_id, step.logged_seq = step.run_id, 0
        else:
            step.is_logged = True
            kept = f"Step {step.name} is kept from run {step.run_id}. {step.message or ''}".strip()
            yield _text(step, f"\n{kept if step.is_kept else how_it_ended(step)}\n")


def _has_more(step: Step) -> bool:
    if step.is_logged or step.status.ended:
        return not step.is_logged
    if step.logged_run_id is None:
        return False
    run = db.session.get_one(Run, step.logged_run_id, populate_existing=True)
    return run.last_seq > step.logged_seq or run.id != step.run_id


def _status_of(step: Step) -> Event:
    event: Event = {"type": EventType.STEP, "step": step.name, "status": step.status}
    event |= {"run_id": step.run_id, "message": step.message}
    run = db.session.get(Run, step.run_id or 0, populate_existing=True)
    if run and run.status is Status.WAITING:
        what = WAITS_FOR[run.reason]
        event["text"] = f"\nStep {step.name} waits for {what}, in run {run.id}.\n"
    return event


def _text(step: Step, text: str) -> Event:
    return {"type": EventType.OUTPUT, "step": step.name, "text": text}


def _heading(title: str) -> str:
    return f"\n{title} {'*' * max(3, _WIDTH - len(title))}\n"

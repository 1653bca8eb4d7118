"""Following a launch from a first dry run into its apply, as one stream with one `end`."""

import json
import time
from collections.abc import Generator, Iterator

from flask import Flask

from webapp.core.storage.database import db
from webapp.core.storage.sight import Sight, context_seeing
from webapp.rundir.events import Event, encode, head
from webapp.rundir.vocabulary import EventType, Status
from webapp.runs.models import Run
from webapp.runs.stream.batch import Batch
from webapp.runs.stream.follow import QUIET_SECONDS, follow


class Onward:
    def __init__(self, app: Flask, sight: Sight, run_id: int) -> None:
        self._app, self._sight = app, sight
        self.run_id = run_id
        """The run that is being followed now."""

    def batches(self) -> Iterator[Batch | None]:
        later: int | None = self.run_id
        while later:
            self.run_id, later = later, None
            with context_seeing(self._app, self._sight):
                batches = follow(self._app, self.run_id, 0)
            for batch in batches:
                if batch and head(batch.lines[-1]) == (batch.last_seq, EventType.END):
                    if batch.lines[:-1]:
                        yield Batch(batch.first_seq, batch.lines[:-1])
                    last = yield from self._in_place_of(json.loads(batch.lines[-1]))
                    later = last.get("continued_in")
                    yield Batch(batch.last_seq, [encode(batch.last_seq, last)])
                else:
                    yield batch

    def _in_place_of(self, end: Event) -> Generator[None, None, Event]:
        while True:
            with context_seeing(self._app, None):
                run = db.session.get(Run, self.run_id)
            if run and run.goes_on_in:
                why = run.message if run.applies else "It was the dry run that goes first."
                text = f"\nrun {run.id}: {why} Going on with run {run.goes_on_in}.\n"
                return {"type": EventType.OUTPUT, "text": text, "continued_in": run.goes_on_in}
            if run and run.apply_refusal:
                message = f"It was a dry run, and was not applied. {run.apply_refusal}"
                return end | {"status": Status.CANCELED, "message": message}
            if not (run and run.apply_pending and end["status"] == Status.SUCCESSFUL):
                return end
            yield None
            time.sleep(QUIET_SECONDS / 2)

"""Answering a run's prompt."""

from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import ConfigDict, Field

from webapp.core import audit
from webapp.core.problems import Conflict
from webapp.core.reading.fields import LongLine, Schema
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db
from webapp.core.web.paging import Key
from webapp.core.web.permissions import Actor
from webapp.rundir.vocabulary import Status
from webapp.runs.control import catch_up, require_control
from webapp.runs.find import get_run
from webapp.runs.models import Run, RunSecrets
from webapp.runs.steps import refuse_pipeline


class AnswerIn(Schema):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Key = Field(description="The id of the run's `prompt`.")
    answer: Annotated[LongLine, Field(max_length=4000)] = ""


def answers_of(dry_run_id: int) -> list[dict[str, Any]]:
    stored = db.session.scalar(sa.select(RunSecrets.prompts).filter_by(run_id=dry_run_id))
    return list(stored["answers"]) if stored else []


def answer_prompt(run: Run, given: AnswerIn, by: Actor) -> Run:
    require_control(run, by)
    refuse_pipeline(run)
    # A prompt's id is its event's number, and a viewer may see that event before the database.
    run = catch_up(run, lambda now: now.status is not Status.RUNNING or now.last_seq > given.id)
    prompt = run.prompt or {}
    asking = sa.update(Run).where(
        Run.id == run.id, Run.status == Status.WAITING, Run.prompt["id"].as_integer() == given.id
    )
    if not changed_rows(asking.values(status=Status.RUNNING, reason=None, prompt=None)):
        db.session.rollback()
        raise Conflict(
            f"Run {run.id} is not waiting at prompt {given.id}, so this answer was not used. "
            "Someone may have answered first, or the run has ended."
        )
    mine = sa.update(RunSecrets).where(RunSecrets.run_id == run.id)
    db.session.execute(mine.values(answer=given.model_dump()))
    if run.is_check:
        kept = {"question": prompt.get("text"), "answer": given.answer}
        kept |= {name: prompt.get(name) for name in ("secret", "pause")}
        db.session.execute(mine.values(prompts={"answers": [*answers_of(run.id), kept]}))
    audit.record(by, audit.Action.ANSWER, f"runs/{run.id}", prompt=given.id)
    db.session.commit()
    settings().paths.wake_engine()
    return get_run(run.id)

"""Storing a launch, if the gate lets it in."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from webapp.automation.launch.gate import AGAIN, Action, Request, Verdict, gate
from webapp.automation.launch.gate_facts import TERMS, UNSTARTED, CurrentFacts
from webapp.automation.launch.models import Terms
from webapp.automation.launch.plan import BasedOn, Launch
from webapp.core.problems import Conflict
from webapp.core.storage.database import changed_rows, db
from webapp.core.storage.sight import seeing_everything
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.enqueue import Origin, enqueue
from webapp.runs.models import Run

_ENDS_AS_A_RUN = (Reason.SUPERSEDED, Reason.LAUNCHER_GONE)


def admit(request: Request, origin: Origin, based_on: BasedOn) -> Verdict:
    """Raise the gate's refusal, unless nobody is there to hear it. Then a run tells of it."""
    with seeing_everything():
        verdict = gate(request, CurrentFacts(None if based_on.is_automatic else origin.by))
    is_told_later = verdict.action is Action.RENEW or verdict.reason in _ENDS_AS_A_RUN
    if verdict.action in (Action.START, Action.WAIT) or (based_on.is_automatic and is_told_later):
        return verdict
    has_rival = verdict.action is Action.RENEW or verdict.reason is Reason.SUPERSEDED
    raise Conflict(f"{verdict.cause} {AGAIN}" if has_rival else str(verdict.cause))


def store(
    launch: Launch,
    origin: Origin,
    based_on: BasedOn,
    waits: bool,
    add_rows: Callable[[Run], None],
    **state: Any,
) -> Run:
    terms = launch.terms

    def note(run: Run) -> None:
        add_rows(run)
        # Again under the write lock, so that no launch slips past a new rule.
        verdict = admit(terms, origin, based_on)
        row = {name: getattr(terms, name) for name in TERMS}
        row |= {"run_id": run.id, "age": min(terms.age, run.id)}
        db.session.execute(sa.insert(Terms), row | {"rollbacks": list(based_on.rollbacks)})
        origin.on_stored(run)
        if verdict.action is Action.REFUSE:
            drop(run.id, verdict)
        elif verdict.action is Action.WAIT and not waits:
            run.reason, run.message = verdict.reason, verdict.cause

    if waits:
        state |= {"status": Status.WAITING, "reason": Reason.APPROVAL, "message": terms.note}
    state |= {"environment": launch.environment, "apply_pending": terms.apply_pending}
    return enqueue(
        launch.asked, launch.whole, launch.plan, replace(origin, on_stored=note), **state
    )


def drop(run_id: int, verdict: Verdict, **more: Any) -> bool:
    """The engine then ends it. False if it has started or been stopped meanwhile."""
    winner = verdict.other if verdict.reason is Reason.SUPERSEDED else None
    ending = {"stop_reason": verdict.reason, "message": verdict.cause, "superseded_by": winner}
    return bool(
        changed_rows(sa.update(Run).where(Run.id == run_id, *UNSTARTED).values(**ending, **more))
    )

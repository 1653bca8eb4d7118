"""Carrying out the gate's answers about the requests that have not started."""

import sqlalchemy as sa

from webapp.automation.launch.apply import renew
from webapp.automation.launch.gate import AGAIN, Action, Request, Verdict, gate, refusal
from webapp.automation.launch.gate_facts import UNDECIDED, UNSTARTED, CurrentFacts, requests
from webapp.automation.launch.hosts import note_hosts
from webapp.automation.launch.second_look import look_again
from webapp.automation.launch.snapshot import changed_things
from webapp.automation.launch.store import drop
from webapp.core.background import EachInParallel
from webapp.core.settings import settings
from webapp.core.storage.database import db, lock_for_writing
from webapp.core.storage.sight import seeing_everything
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.models import Run

_finder = EachInParallel("search for the hosts of run", note_hosts, threads=2)
_looker = EachInParallel("second look of run", look_again, threads=2)
_renewer = EachInParallel("renewal of run", renew, threads=2)


def settle(request: Request, facts: CurrentFacts) -> Verdict:
    """End it or renew it, if the gate says so. The caller sees to the rest."""
    verdict = gate(request, facts)
    if verdict.action is Action.RENEW:
        _renewer.start([request.id])
    elif verdict.action is Action.REFUSE:
        lock_for_writing()
        if (again := _judge_afresh(request.id)) and again.action is Action.REFUSE:
            drop(request.id, again)
        db.session.commit()
        settings().paths.wake_engine()
    return verdict


def look_up_hosts(run_ids: list[int]) -> None:
    if settings().max_runs:
        _finder.start(run_ids)


def take_second_look(run_id: int) -> None:
    _looker.start([run_id])


def may_start(run_id: int) -> bool:
    """It leaves the write lock held, so that no freeze or edit comes between this and the claim."""
    lock_for_writing()
    return bool((verdict := _judge_afresh(run_id)) and verdict.action is Action.START)


def settle_undecided() -> None:
    facts = CurrentFacts()
    messages = dict(db.session.execute(sa.select(Run.id, Run.message).where(*UNDECIDED)).all())
    for request in requests(*UNDECIDED) if messages else []:
        verdict = settle(request, facts)
        look_up_hosts([each.id for each in verdict.unknown])
        if verdict.action is Action.WAIT and verdict.cause != messages.get(request.id):
            mine = sa.update(Run).where(Run.id == request.id, *UNDECIDED)
            db.session.execute(mine.values(message=verdict.cause))
            db.session.commit()


def would_be_canceled() -> list[tuple[Request, str]]:
    """What would end without running, and why, if the open transaction were committed."""
    with seeing_everything():
        facts = CurrentFacts()
        verdicts = ((each, refusal(each, facts)) for each in requests(*UNSTARTED))
        found = [
            (each, str(v.cause).removesuffix(f" {AGAIN}"))
            for each, v in verdicts
            if v and v.action is Action.REFUSE and v.reason is not Reason.APPROVAL
        ]
        going_first = requests(Run.apply_pending == sa.true(), Run.status == Status.RUNNING)
        return found + [(each, cause) for each in going_first if (cause := changed_things(each.id))]


def _judge_afresh(run_id: int) -> Verdict | None:
    return next(
        (gate(each, CurrentFacts()) for each in requests(Run.id == run_id, *UNSTARTED)), None
    )

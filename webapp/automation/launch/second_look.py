"""Making sure, just before an apply starts, that it would still make the reviewed changes."""

from dataclasses import replace

import sqlalchemy as sa
from cryptography.fernet import Fernet

from webapp.automation.launch.apply import based_on_dry_run, in_the_name_of
from webapp.automation.launch.gate import AGAIN, Action, Request, Verdict, gate, needs_approval
from webapp.automation.launch.gate_facts import UNSTARTED, CurrentFacts, request_of
from webapp.automation.launch.hosts import job_of, some
from webapp.automation.launch.models import DryRunBasis, Terms
from webapp.automation.launch.plan import plan, with_tree
from webapp.automation.launch.store import drop, store
from webapp.automation.templates.models import TemplateLaunch
from webapp.core.problems import Conflict, Problem, TooBusy, Unavailable
from webapp.core.reading.fields import validate
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db, now
from webapp.history.surprises import differences
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.answer import answers_of
from webapp.runs.enqueue import stored_request
from webapp.runs.models import Run, RunSecrets
from webapp.runs.request import RunRequest


def look_again(apply_id: int) -> None:
    """Launch the apply's second look, or judge one that has ended."""
    request = request_of(apply_id)
    if request is None or gate(request, CurrentFacts()).action is not Action.LOOK:
        return
    run = db.session.get_one(Run, apply_id)
    look = None if request.looked_at else db.session.get(Run, run.second_look or 0)
    try:
        if look is None:
            _launch_look(run, request)
        elif look.status.ended:
            _judge(run, request, look)
        else:
            return
    except (TooBusy, Unavailable):
        raise
    except Problem as problem:
        db.session.rollback()
        _stop(run, f"It could not look again. {problem.detail}")
    db.session.commit()
    settings().paths.wake_engine()


def _launch_look(run: Run, request: Request) -> None:
    """It is the apply's own job in check mode, so it runs nothing that was not approved."""
    dry_run = db.session.get_one(Run, run.applies)
    job, answers = job_of(run.id), answers_of(dry_run.id)
    job.options.append("--check")
    job.answers, job.sealing_key = answers, Fernet.generate_key().decode()
    asked = stored_request(run)
    asked.pop("not_before", None)
    based_on = based_on_dry_run(dry_run, asked, goes_on_in=run)
    forced = {"check": True, "diff": dry_run.request.get("diff", False), "exclusive": False}
    based_on = replace(based_on, forced=forced, is_automatic=True)
    origin = replace(in_the_name_of(run), parent=run.parent, name=run.name)
    planned = plan(with_tree(validate(RunRequest, asked), origin.by), origin, based_on)
    planned.plan.job = job
    planned.terms = replace(planned.terms, is_approved=True, note=None)

    def add_rows(look: Run) -> None:
        waiting = sa.update(Run).where(Run.id == run.id, *UNSTARTED)
        if not changed_rows(waiting.values(second_look=look.id)):
            raise Conflict("It has been stopped.")
        db.session.execute(sa.update(Terms).filter_by(run_id=run.id).values(looked_at=None))
        own = sa.update(RunSecrets).filter_by(run_id=look.id)
        db.session.execute(own.values(prompts={"answers": answers}))
        # The fresh dry run can then be applied too.
        basis = db.session.get_one(DryRunBasis, dry_run.id)
        db.session.add(DryRunBasis(run_id=look.id, things=basis.things, projects=basis.projects))
        if of := db.session.get(TemplateLaunch, dry_run.id):
            copy = TemplateLaunch(run_id=look.id, template=of.template, is_own_ref=of.is_own_ref)
            db.session.add(copy)

    state = {name: getattr(run, name) for name in ("commit", "folder_copy", "chosen_inventory")}
    store(planned, origin, based_on, False, add_rows, rechecks=request.id, **state)


def _judge(run: Run, request: Request, look: Run) -> None:
    if look.status is not Status.SUCCESSFUL:
        _stop(run, f"Its second look, run {look.id}, did not succeed. {look.message} {AGAIN}")
    elif found := differences(run, db.session.get_one(Run, run.applies), look):
        goes_to_approver = needs_approval(replace(request, is_approved=False), CurrentFacts())
        then = "Its apply goes to the approver." if goes_to_approver else "Read it, and apply it."
        cause = (
            f"It would no longer make the reviewed changes on {some({e.host for e in found})}, as "
            f'at "{found[0].task}", so it did not start. Run {look.id} is a fresh dry run. {then}'
        )
        if _stop(run, cause, continued_in=look.id if goes_to_approver else None):
            look.apply_pending = goes_to_approver
    else:
        # After a restart the look may be old, and is then repeated.
        looked = sa.update(Terms).filter_by(run_id=run.id)
        db.session.execute(looked.values(looked_at=look.finished_at or now()))


def _stop(run: Run, cause: str, continued_in: int | None = None) -> bool:
    return drop(run.id, Verdict(Action.REFUSE, Reason.STALE, cause), continued_in=continued_in)

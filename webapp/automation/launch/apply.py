"""Running a successful dry run again, for real and unchanged."""

import logging
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from webapp.accounts.environments.store import rules_of
from webapp.automation.launch.create import AS_DRY_RUN, launch
from webapp.automation.launch.gate import AGAIN, Action, Stage, Verdict, gate, needs_approval
from webapp.automation.launch.gate_facts import CurrentFacts, request_of
from webapp.automation.launch.hosts import (
    check_same_hosts,
    for_order,
    hosts_of,
    some,
    template_at_launch,
)
from webapp.automation.launch.models import DryRunBasis, Terms
from webapp.automation.launch.pipeline_plan import Launcher, PipelinePlan
from webapp.automation.launch.plan import BasedOn, plan, with_tree
from webapp.automation.launch.rerun import based_on_run
from webapp.automation.launch.snapshot import FINGERPRINT_KEY, KEYS, changed_things
from webapp.automation.launch.store import drop
from webapp.automation.templates.schema import TemplateIn
from webapp.common.time_in_words import time_in_words
from webapp.core.problems import Conflict, Invalid, Problem, TooBusy, Unavailable
from webapp.core.reading.fields import Moment, Schema, validate, words
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db, lock_for_writing, now
from webapp.core.web.permissions import Permission
from webapp.history.drift import leaves_nothing_to_do
from webapp.history.findings import findings_of
from webapp.rundir.vocabulary import UNENDED, Status
from webapp.runs import signals
from webapp.runs.answer import answers_of
from webapp.runs.control import require_control
from webapp.runs.enqueue import Origin, repeated_run, stored_request
from webapp.runs.models import Kind, Run
from webapp.runs.preview import preview_job
from webapp.runs.request import Patterns, RunRequest, exactly
from webapp.runs.retry import left_behind, local_helpers

log = logging.getLogger(__name__)

_OF_THE_REQUEST = ("age", "approval", "is_rollback", "line", "pipeline", "undoes", "undoes_since")


class ApplyIn(Schema):
    not_before: Moment | None = Field(None, description="Stay queued until this time.")
    limit: Patterns | None = Field(None, description="Only these of the dry run's hosts.")
    recheck: bool = Field(True, description="With false, it does not look again before it starts.")


def apply_run(dry_run: Run, given: ApplyIn, origin: Origin) -> Run:
    require_control(dry_run, origin.by)
    if only_checks(dry_run):
        origin.by.require(Permission.RUN_ANYTHING, dry_run.environment)
    return _apply(dry_run, given, origin, is_automatic=False)


def only_checks(dry_run: Run) -> bool:
    """Such a template lets its operators check, and no more."""
    saved = template_at_launch(dry_run)
    return bool(saved and saved["run"].get("check") and "check" not in saved.get("ask", []))


def why_not_applicable(run: Run) -> str | None:
    """As far as that can be told without Ansible or the gate."""
    if run.kind is Kind.PIPELINE:
        return f"Run {run.id} is a pipeline. Only the dry run of one of its steps can be applied."
    if not run.is_check:
        return f"Run {run.id} is not a dry run."
    if run.status is not Status.SUCCESSFUL or run.finished_at is None:
        return f"Only a successful dry run can be applied, and run {run.id} is {run.status}."
    if run.applied_in and not hosts_left(run):
        last = db.session.get(Run, run.applied_in)
        if last and last.status.ended and not last.started_at:
            return f"Run {run.id} has had its apply, run {last.id}, which never started. {AGAIN}"
        return f"Run {run.id} was applied already, in run {run.applied_in}."
    if now() > run.finished_at + (rules := rules_of(run.environment)).patience:
        age = time_in_words(rules.approval_timeout)
        return f"Run {run.id} is too old: it ended over {age} ago. {AGAIN}"
    return (cause := changed_things(run.id)) and f"{cause} {AGAIN}"


def hosts_left(dry_run: Run) -> list[str]:
    if not dry_run.applied_in:
        return hosts_of(dry_run.id)
    return db.session.scalar(sa.select(DryRunBasis.hosts_left).filter_by(run_id=dry_run.id)) or []


def due_applies() -> list[int]:
    due = sa.select(Run.id).where(Run.apply_pending == sa.true(), Run.status.not_in(UNENDED))
    return list(db.session.scalars(due))


def apply_by_itself(run_id: int) -> None:
    """The flag falls in the apply's own transaction, so a kill neither loses nor repeats it."""
    dry_run = db.session.get(Run, run_id)
    if dry_run is None or not dry_run.apply_pending:
        return
    refusal = {}
    if dry_run.status is Status.SUCCESSFUL and not _settle_without_apply(dry_run):
        given = validate(ApplyIn, {"not_before": stored_request(dry_run).get("not_before")})
        try:
            _apply(dry_run, given, in_the_name_of(dry_run), is_automatic=True)
        except (TooBusy, Unavailable):
            raise  # It is tried again, until the dry run is too old.
        except Problem as problem:
            log.warning("run=%d cannot be applied: %s", run_id, problem.detail)
            refusal = {"apply_refusal": problem.detail, "dropped_at": now()}
    pending = sa.update(Run).filter_by(id=run_id, apply_pending=True)
    if changed_rows(pending.values(apply_pending=False, **refusal)) and refusal:
        signals.apply_refused.send(db.session.get_one(Run, run_id, populate_existing=True))
    db.session.commit()
    settings().paths.wake_engine()


def _settle_without_apply(dry_run: Run) -> bool:
    """If there is nothing to apply. The caller then commits."""
    if not leaves_nothing_to_do(dry_run):
        return False
    lock_for_writing()
    facts, request = CurrentFacts(), request_of(dry_run.id)
    rivals = facts.unended(replace(request, is_check=False)) if request else ()
    if facts.outdated(dry_run.id) or any(each.stage is Stage.RUNNING for each in rivals):
        db.session.rollback()
        return False
    db.session.execute(sa.update(Terms).filter_by(run_id=dry_run.id).values(stands_for_apply=True))
    found = "It checked everything and found nothing to change, so there is no apply."
    dry_run.message = f"{found} {dry_run.message or ''}".strip()
    return True


def renew(run_id: int) -> None:
    """Put a fresh dry run in the place of an apply whose hosts its own template has changed."""
    request, facts = request_of(run_id), CurrentFacts()
    if request is None or (verdict := gate(request, facts)).action is not Action.RENEW:
        return
    run = db.session.get_one(Run, run_id)
    goes_to_approver = needs_approval(replace(request, is_approved=False), facts)

    def replace_it(fresh: Run) -> None:
        then = "Its apply goes to the approver." if goes_to_approver else "Read it, and apply it."
        cause = f"{verdict.cause} Run {fresh.id} is a fresh dry run. {then}"
        link = {"continued_in": fresh.id} if goes_to_approver else {}
        if not drop(run_id, verdict._replace(cause=cause), **link):
            raise Conflict("It has been stopped.")

    asked = stored_request(run)
    based_on = based_on_dry_run(db.session.get_one(Run, request.applies), asked, goes_on_in=run)
    terms = {**based_on.terms, "apply_pending": goes_to_approver}
    origin = replace(in_the_name_of(run), parent=run.parent, name=run.name, on_stored=replace_it)
    try:
        launch(
            validate(RunRequest, asked),
            origin,
            replace(based_on, forced=AS_DRY_RUN, terms=terms, is_automatic=True),
        )
    except (TooBusy, Unavailable):
        raise
    except Problem as problem:
        cause = f"{verdict.cause} A fresh dry run was refused: {problem.detail}"
        drop(run_id, Verdict(Action.REFUSE, verdict.reason, cause))
        db.session.commit()
        settings().paths.wake_engine()


def in_the_name_of(run: Run) -> Origin:
    """Keep the first launcher's name, so that they cannot approve what follows."""
    launcher = Launcher(name=run.user, user_id=db.session.get_one(Terms, run.id).user_id)
    return Origin(launcher.stand_in, run.trigger)


def based_on_dry_run(dry_run: Run, asked: dict[str, Any], goes_on_in: Run | None) -> BasedOn:
    """`goes_on_in` is the run whose request this carries on, if it is not a new one."""
    based_on = based_on_run(dry_run, asked, dry_run.commit, limit=True)
    basis, own = db.session.get(DryRunBasis, dry_run.id), db.session.get(Terms, dry_run.id)
    terms = {**based_on.terms, "age": own.age if own else dry_run.id}
    based_on = replace(based_on, commits=basis.projects if basis else {}, terms=terms)
    if goes_on_in is None:
        return based_on
    earlier = db.session.get_one(Terms, goes_on_in.id)
    terms = {name: getattr(earlier, name) for name in _OF_THE_REQUEST}
    if not goes_on_in.parent:
        return replace(based_on, terms=terms)
    template = validate(TemplateIn, template_at_launch(goes_on_in))
    branches = PipelinePlan.of(goes_on_in.parent).branches
    return replace(
        based_on, template=template, branches=branches, terms=terms, rollbacks=earlier.rollbacks
    )


def _apply(dry_run: Run, given: ApplyIn, origin: Origin, is_automatic: bool) -> Run:
    is_awaited, helpers = dry_run.apply_pending, local_helpers(dry_run)
    left, last_apply = set(hosts_left(dry_run)), dry_run.applied_in
    origin = replace(origin, applies=dry_run.id, name=dry_run.name)
    origin = replace(origin, parent=dry_run.parent if is_awaited else None)
    asked = stored_request(dry_run) | {"not_before": given.not_before}
    if "check" in asked:
        asked["check"] = False
    based_on = based_on_dry_run(dry_run, asked, dry_run if is_awaited else None)
    whole = request = with_tree(validate(RunRequest, asked), origin.by)
    if given.limit:
        request = whole.model_copy(update={"limit": [*words(given.limit), *sorted(helpers)]})
    if earlier := repeated_run(request, origin):
        return earlier
    if cause := why_not_applicable(dry_run):
        raise Conflict(cause)
    basis = db.session.get_one(DryRunBasis, dry_run.id)
    based_on = replace(
        based_on,
        forced={"check": False, "diff": dry_run.request.get("diff", False), "exclusive": True},
        job={**based_on.job, "basis": dict(basis.projects) or None},
        keys=basis.things[KEYS],
        is_automatic=is_automatic,
    )
    found = check_same_hosts(plan(whole, origin, based_on).plan.job, dry_run.id)
    hosts = left | helpers
    if given.limit:
        hosts &= preview_job(plan(request, origin, based_on).plan.job).hosts.keys()
        if left - helpers and hosts <= helpers:
            raise Invalid(
                "limit", f"It matches none of the hosts to apply: {some(left - helpers)}."
            )
    ordered = for_order(found) if found and not found.adds_hosts else sorted(hosts)
    terms = {**based_on.terms, **_terms_of_review(dry_run, given, hosts)}
    terms["hosts"] = [each for each in ordered if each in hosts] or ordered
    # A pause that takes no answer is for a person to do something, so the apply waits there too.
    answers = [each for each in answers_of(dry_run.id) if each["answer"] or not each["pause"]]
    # Whatever the inventory says by the time it starts, no other host is touched.
    job: dict[str, Any] = {"only_hosts": ",".join(map(exactly, sorted(hosts))), "answers": answers}
    job["left_behind"] = left_behind(dry_run, hosts) if given.limit or last_apply else []
    job["fingerprint_key"] = basis.things.get(FINGERPRINT_KEY)  # For its second look.
    secrets = [each["answer"] for each in answers if each["secret"]]

    def link(run: Run) -> None:
        as_it_was = sa.update(Run).filter_by(id=dry_run.id, applied_in=last_apply)
        linked = {"applied_in": run.id, "continued_in": run.id if is_awaited else None}
        settled = {"apply_pending": False, "apply_refusal": None, "dropped_at": None}
        if not changed_rows(as_it_was.values(**linked, **settled)):
            raise Conflict(f"Run {dry_run.id} was applied already, a moment ago.")
        mine = sa.update(DryRunBasis).filter_by(run_id=dry_run.id)
        db.session.execute(mine.values(hosts_left=sorted(left - hosts)))
        run.exclusive_hosts = sorted(hosts)

    based_on = replace(based_on, terms=terms, job={**based_on.job, **job}, secrets=secrets)
    return launch(request, replace(origin, on_stored=link), based_on)


def _terms_of_review(dry_run: Run, given: ApplyIn, hosts: set[str]) -> dict[str, Any]:
    why_not = None
    if not (given.recheck and template_at_launch(dry_run).get("recheck", True)):
        why_not = "it has `recheck: false`"
    elif any(each.changed for each in findings_of(dry_run).values()):
        why_not = "its dry run changed something for real, and would do so again"
    notes = [f"It does not look again before it starts, because {why_not}."] if why_not else []
    if hosts != set(hosts_of(dry_run.id)):
        notes.append(f"It is for only some of the dry run's hosts: {some(hosts)}.")
    terms: dict[str, Any] = {"recheck": not why_not, "note": " ".join(notes)}
    return terms | ({"permission": Permission.RUN_ANYTHING} if only_checks(dry_run) else {})

"""What a page says of a run's request for approval, and of a dry run's apply."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.accounts.environments.store import rules_of
from webapp.automation.launch.apply import hosts_left, only_checks, why_not_applicable
from webapp.automation.launch.approve import if_approved, is_undecided
from webapp.automation.launch.gate import (
    Request,
    Stage,
    expiry_of,
    gate,
    why_none_may_decide,
    would_overtake,
)
from webapp.automation.launch.gate_facts import UNDECIDED, CurrentFacts, is_approver, request_of
from webapp.automation.launch.models import Terms
from webapp.automation.launch.pipeline_plan import PipelinePlan
from webapp.automation.launch.plan import BasedOn
from webapp.automation.launch.store import admit
from webapp.automation.templates.schema import map_template
from webapp.common.masking import MASK
from webapp.core.problems import Conflict
from webapp.core.reading import secrets
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission
from webapp.rundir.vocabulary import Reason
from webapp.runs.control import may_control
from webapp.runs.enqueue import Origin
from webapp.runs.models import Run


class Review(NamedTuple):
    expiry: datetime | None
    obstacle: str | None
    """Why nobody can approve it."""
    is_frozen: bool
    has_approvers: bool
    dry_run: Run | None
    rollbacks: dict[str, dict[str, Any]]
    """The requests of those that are approved with it, by step."""
    overtaken: list[Request]
    note: str | None


def review_of(run: Run) -> Review | None:
    """None unless it waits for a decision."""
    if not (is_undecided(run) and (request := request_of(run.id))):
        return None
    facts, rules = CurrentFacts(only_held=True), rules_of(run.environment)
    return Review(
        expiry_of(request, facts),
        if_approved(run)[0] or why_none_may_decide(request, facts),
        bool(rules.freeze) and not (run.is_check or request.is_rollback),
        bool(rules.approvers),
        db.session.get(Run, run.applies) if run.applies else None,
        {} if run.is_check else _rollbacks_of(run),
        would_overtake(request, facts),
        request.note if run.applies else None,
    )


def paused_run_before(run: Run) -> Run | None:
    """The one that it waits behind."""
    request = request_of(run.id) if run.reason is Reason.EARLIER_RUN else None
    other = db.session.get(Run, gate(request, CurrentFacts()).other or 0) if request else None
    return other if other and other.reason is Reason.PAUSED else None


def overtaking(run: Run) -> list[str]:
    """What the answer to a launch warns of."""
    request = None if run.status.ended or not run.template else request_of(run.id)
    return [
        f"Run {each.id}, of {each.user}, is superseded if this starts on one of its hosts."
        for each in (would_overtake(request, CurrentFacts(only_held=True)) if request else [])[:10]
    ]


def awaiting(approver: Actor) -> Sequence[Run]:
    """The runs that this person may decide on, oldest first."""
    if not approver.can_somewhere(Permission.APPROVE_RUNS):
        return []
    others = sa.select(Run).where(*UNDECIDED, Run.user != approver.name).order_by(Run.id)
    return [run for run in db.session.scalars(others) if may_decide(run, approver)]


def may_decide(run: Run, by: Actor) -> bool:
    return by.name != run.user and is_approver(by, run.environments)


def apply_of(dry_run: Run) -> Run | None:
    return db.session.get(Run, dry_run.applied_in) if dry_run.applied_in else None


def why_no_apply(dry_run: Run, by: Actor) -> str | None:
    """Why this reader gets no Apply button."""
    if cause := why_not_applicable(dry_run):
        return cause
    place = dry_run.environment
    editor = f"an editor{f' in {place}' if place else ''}"
    if not may_control(dry_run, by):
        launcher = "an operator or " if dry_run.template else ""
        return f"Only {launcher}{editor} can apply it."
    if only_checks(dry_run) and not by.can(Permission.RUN_ANYTHING, place):
        return f"Its template only checks, so only {editor} can apply it."
    if request := request_of(dry_run.id):
        request = replace(request, stage=Stage.NEW, user=by.name, user_id=by.user_id)
        request = replace(request, hosts=hosts_left(dry_run))
        request = replace(
            request, applies=dry_run.id, is_check=False, is_step=False, is_approved=False
        )
        try:
            admit(request, Origin(by, dry_run.trigger), BasedOn())
        except Conflict as problem:
            return problem.detail
    return None


def _rollbacks_of(run: Run) -> dict[str, dict[str, Any]]:
    if not (run.parent and (names := db.session.get_one(Terms, run.id).rollbacks)):
        return {}
    fixed, shown = PipelinePlan.of(run.parent), {}
    for step in (each for each in fixed.steps if each.name in names and each.template):
        own = secrets.hide(map_template, fixed.template_of(step).as_given())["run"]
        answers = step.extra_vars | dict.fromkeys(fixed.secrets_of_steps[step.name], MASK)
        shown[step.name] = {"template": step.template} | own | step.fields
        shown[step.name] |= {"answers": answers} if answers else {}
    return shown

"""What a page says of a run's request for approval, and of a dry run's apply."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from webapp.accounts.environments.store import rules_of
from webapp.automation.approval.applying import why_not_applicable
from webapp.automation.approval.decisions import (
    expiry_of,
    is_approver_of,
    is_undecided,
    why_not_approvable,
)
from webapp.automation.approval.holds import UNDECIDED
from webapp.automation.approval.later_steps import changed_later_steps
from webapp.automation.launching.retargeting import template_at_launch
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.control import may_control
from webapp.runs.models import Run


class Request(NamedTuple):
    expiry: datetime | None
    obstacle: str | None
    """Why nobody can approve it."""
    frozen: str | None
    has_approvers: bool
    dry_run: Run | None
    changed_steps: list[str]


def request_of(run: Run) -> Request | None:
    """None unless it waits for a decision."""
    if not is_undecided(run):
        return None
    rules = rules_of(run.environment)
    return Request(
        expiry_of(run),
        why_not_approvable(run),
        None if run.is_check else rules.why_frozen(run.environment),
        bool(rules.approvers),
        db.session.get(Run, run.applies) if run.applies else None,
        changed_later_steps(run),
    )


def awaiting(approver: Actor) -> Sequence[Run]:
    """The runs that this person may decide on, oldest first."""
    if not approver.can_somewhere(Permission.APPROVE_RUNS):
        return []
    others = sa.select(Run).where(*UNDECIDED, Run.user != approver.name).order_by(Run.id)
    return [run for run in db.session.scalars(others) if may_decide(run, approver)]


def may_decide(run: Run, by: Actor) -> bool:
    return by.name != run.user and is_approver_of(run, by)


def apply_of(dry_run: Run) -> Run | None:
    return db.session.get(Run, dry_run.applied_in) if dry_run.applied_in else None


def why_no_apply(dry_run: Run, by: Actor) -> str | None:
    """Why this reader gets no Apply button."""
    place = dry_run.environment
    if cause := why_not_applicable(dry_run) or rules_of(place).why_frozen(place):
        return cause
    editor = f"an editor{f' in {place}' if place else ''}"
    if not may_control(dry_run, by):
        launcher = "the operator who launched it, or " if dry_run.template else ""
        return f"Only {launcher}{editor} can apply it."
    saved = template_at_launch(dry_run)
    only_checks = saved and saved["run"].get("check") and "check" not in saved.get("ask", [])
    if only_checks and not by.can(Permission.RUN_ANYTHING, place):
        return f"Its template only checks, so only {editor} can apply it."
    return None

from collections.abc import Callable

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from webapp.accounts.environments.schema import Freeze
from webapp.accounts.environments.store import rules_of
from webapp.automation.approval import offers
from webapp.automation.approval.applying import ApplyIn, apply_run
from webapp.automation.approval.commits import commits_between, last_success_like
from webapp.automation.approval.decisions import DecisionIn, approve_run, is_approver_of, reject_run
from webapp.automation.approval.forecast import forecast_of
from webapp.automation.approval.surprises import by_task, surprises_of
from webapp.automation.approval.waiting_hosts import waiting_hosts
from webapp.core.problems import Conflict, Problem
from webapp.core.reading.fields import validate
from webapp.core.storage.database import db
from webapp.core.web.bodies import read_body
from webapp.core.web.forms import Form
from webapp.core.web.moments import read_future_moment
from webapp.core.web.permissions import Actor, Permission, current_actor, requires
from webapp.history.drift import host_checks
from webapp.runs.enqueue import Origin
from webapp.runs.find import get_run
from webapp.runs.models import Run, Trigger
from webapp.runs.page_action import act_on_run

pages = Blueprint("approval", __name__)
pages.add_app_template_global(is_approver_of)
pages.add_app_template_global(offers.request_of)
pages.add_app_template_global(offers.apply_of)
pages.add_app_template_global(offers.why_no_apply)


@pages.app_template_global()
def freeze_holding(run: Run) -> Freeze | None:
    return rules_of(run.environment).freeze


@pages.post("/runs/<int:run_id>/approve")
@requires(Permission.APPROVE_RUNS)
def approve(run_id: int) -> ResponseReturnValue:
    return _decide(run_id, approve_run)


@pages.post("/runs/<int:run_id>/reject")
@requires(Permission.APPROVE_RUNS)
def reject(run_id: int) -> ResponseReturnValue:
    return _decide(run_id, reject_run)


def _decide(run_id: int, decide: Callable[[Run, DecisionIn, Actor], Run]) -> ResponseReturnValue:
    """A decision on a step leads to its pipeline."""

    def act(run: Run) -> Run:
        run = decide(run, read_body(DecisionIn), current_actor())
        return db.session.get(Run, run.parent or run.id) or run

    return act_on_run(run_id, act)


@pages.post("/runs/<int:run_id>/apply")
@requires(Permission.CONTROL_OWN_RUNS)
def apply(run_id: int) -> ResponseReturnValue:
    def start(run: Run) -> Run:
        given = {"not_before": read_future_moment(Form(), "not_before")}
        return apply_run(run, validate(ApplyIn, given), Origin(current_actor(), Trigger.WEB))

    return act_on_run(run_id, start)


# A waiting run's page is read again every few seconds. These parts of it are read only once.


@pages.get("/runs/<int:run_id>/review/changes")
@requires(Permission.READ_RUNS)
def changes(run_id: int) -> str:
    """Of a dry run."""
    run = get_run(run_id)
    checks, forecast = host_checks(run), forecast_of(run)
    return render_template(
        "automation/approval/_changes.html", run=run, checks=checks, forecast=forecast
    )


@pages.get("/runs/<int:run_id>/review/hosts")
@requires(Permission.READ_RUNS)
def hosts(run_id: int) -> str:
    run, found, why_not = get_run(run_id), None, None
    try:
        found = waiting_hosts(run, current_actor())
    except Problem as problem:
        why_not = problem.errors[0].message if problem.errors else problem.detail
    return render_template("automation/approval/_hosts.html", found=found, why_not=why_not)


@pages.get("/runs/<int:run_id>/review/commits")
@requires(Permission.READ_RUNS)
def commits(run_id: int) -> str:
    run, found, why_not = get_run(run_id), None, None
    earlier = last_success_like(run) if run.commit else None
    try:
        found = commits_between(earlier, run) if earlier else None
    except Conflict as problem:
        why_not = problem.detail
    return render_template(
        "automation/approval/_commits.html", run=run, earlier=earlier, found=found, why_not=why_not
    )


@pages.get("/runs/<int:run_id>/review/surprises")
@requires(Permission.READ_RUNS)
def surprises(run_id: int) -> str:
    run, groups, why_not = get_run(run_id), [], None
    try:
        groups = by_task(surprises_of(run))
    except Conflict as problem:
        why_not = problem.detail
    return render_template(
        "automation/approval/_surprises.html", run=run, groups=groups, why_not=why_not
    )

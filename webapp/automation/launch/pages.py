from collections.abc import Callable
from dataclasses import replace

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.environments.schema import Freeze
from webapp.accounts.environments.store import rules_of
from webapp.automation.launch import approval_panel, new_run_form
from webapp.automation.launch.apply import ApplyIn, apply_run, hosts_left
from webapp.automation.launch.approve import DecisionIn, approve_run, is_undecided, reject_run
from webapp.automation.launch.commits import commits_between, last_success_like
from webapp.automation.launch.create import launch
from webapp.automation.launch.gate_facts import is_approver
from webapp.automation.launch.hosts import find_hosts
from webapp.automation.launch.launch_form import launch_fields, to_launch
from webapp.automation.launch.launch_summary import (
    inventory_choices,
    launch_summary,
    new_run_summary,
)
from webapp.automation.launch.pipeline_view import columns_of
from webapp.automation.launch.preview import preview_request
from webapp.automation.launch.rerun import OtherHosts, RerunIn, rerun
from webapp.automation.launch.rollbacks import undone_steps
from webapp.automation.templates.answer_form import questions_of
from webapp.automation.templates.choices import ChoicesQuery, offered_choices
from webapp.automation.templates.store import templates
from webapp.core.problems import Conflict, NotFound, Problem
from webapp.core.reading.fields import validate
from webapp.core.storage.database import db
from webapp.core.web.bodies import read_body, uploaded_name
from webapp.core.web.form_fields import FutureMoment
from webapp.core.web.forms import Form, form_page
from webapp.core.web.permissions import Actor, Permission, current_actor, requires
from webapp.history.drift import host_checks
from webapp.history.dry_run_changes import dry_run_changes_of
from webapp.history.surprises import by_task, surprises_of
from webapp.runs.control import may_control
from webapp.runs.enqueue import Origin
from webapp.runs.find import get_run
from webapp.runs.models import Run, Trigger
from webapp.runs.page_action import act_on_run

pages = Blueprint("launch", __name__)
for helper in (
    is_approver,
    hosts_left,
    columns_of,
    undone_steps,
    approval_panel.review_of,
    approval_panel.apply_of,
    approval_panel.paused_run_before,
    approval_panel.why_no_apply,
):
    pages.add_app_template_global(helper)
pages.context_processor(
    lambda: {"launch_summary": launch_summary, "new_run_summary": new_run_summary}
)


@pages.route("/runs/new", methods=["GET", "POST"])
@requires(Permission.RUN_ANYTHING)
def new() -> ResponseReturnValue:
    def start(form: Form) -> str:
        origin = Origin(current_actor(), Trigger.WEB, uploaded_file=uploaded_name("plays_file"))
        return url_for("runs.show", run_id=launch(new_run_form.to_launch(form), origin).id)

    return form_page(
        "automation/launch/new.html",
        start,
        new_run_form.first_fields(),
        **new_run_form.choices(),
    )


@pages.post("/runs/new/curl")
@requires(Permission.RUN_ANYTHING)
def curl() -> str:
    form, command = Form(new_run_form.first_fields()), None
    try:
        command = new_run_form.as_curl(new_run_form.to_request(form))
    except Problem as problem:
        form.refuse(problem)
    return render_template(
        "automation/launch/new.html", form=form, curl=command, **new_run_form.choices()
    )


@pages.post("/runs/new/hosts")
@requires(Permission.RUN_ANYTHING)
def matching_hosts() -> str:
    form, hosts, why_not = Form(new_run_form.first_fields()), [], None
    try:
        hosts = list(preview_request(new_run_form.to_preview(form), current_actor()).hosts)
    except Problem as problem:
        why_not = problem.errors[0].message if problem.errors else problem.detail
    return render_template("automation/launch/_matching.html", hosts=hosts, why_not=why_not)


@pages.get("/runs/new/launch-summary")
@requires(Permission.RUN_ANYTHING)
def summary_of_new() -> str:
    summary = new_run_summary(Form(request.args.to_dict()))
    return render_template("automation/launch/_launch_summary.html", summary=summary)


@pages.get("/templates/<name>/launch-summary")
@requires(Permission.LAUNCH_TEMPLATES)
def summary_of_template(name: str) -> str:
    summary = launch_summary(templates.get(name), Form(request.args.to_dict()))
    return render_template("automation/launch/_launch_summary.html", summary=summary)


@pages.get("/templates/<name>/launch/choices")
@requires(Permission.LAUNCH_TEMPLATES)
def choices(name: str) -> str:
    form, why_not = Form(request.args.to_dict(flat=False)), None
    survey = questions_of(templates.get(name).visible_to_reader, with_defaults=True)
    if not (
        asked := next((q for q in survey if q.question["name"] == form.text("question")), None)
    ):
        raise NotFound("The template no longer has this question. Reload the page.")
    try:
        query = validate(ChoicesQuery, form.filled("question", "inventory"))
        found = offered_choices(name, query, current_actor())
        asked = replace(asked, question=asked.question | {"choices": found})
        why_not = None if found else "There is nothing to choose from at present."
    except Problem as problem:
        why_not = problem.errors[0].message if problem.errors else problem.detail
    form.values.setlist(asked.field, "\n".join(form.chosen(asked.field)).splitlines())
    return render_template(
        "automation/launch/_choices.html", form=form, asked=asked, why_not=why_not
    )


@pages.post("/runs/<int:run_id>/rerun")
@requires(Permission.CONTROL_OWN_RUNS)
def run_again(run_id: int) -> ResponseReturnValue:
    form, origin = Form(), Origin(current_actor(), Trigger.WEB)
    changes = validate(RerunIn, form.filled("only"))

    elsewhere = []

    def start(run: Run) -> Run:
        try:
            return rerun(run, changes, origin, form.chosen("accepted"))
        except OtherHosts as found:
            elsewhere.extend(found.changes)
            return run

    answer = act_on_run(run_id, start)
    shown = {"run": get_run(run_id), "changes": elsewhere, "only": changes.only}
    return render_template("automation/launch/run_elsewhere.html", **shown) if elsewhere else answer


@pages.route("/templates/<name>/launch", methods=["GET", "POST"])
@requires(Permission.LAUNCH_TEMPLATES)
def template_form(name: str) -> ResponseReturnValue:
    template = templates.get(name)
    offered = inventory_choices(template, Permission.LAUNCH_TEMPLATES)

    def start(form: Form) -> str:
        run = launch(
            to_launch(form, name, template.visible_to_reader), Origin(current_actor(), Trigger.WEB)
        )
        return url_for("runs.show", run_id=run.id)

    return form_page(
        "automation/launch/launch.html",
        start,
        launch_fields(template.visible_to_reader, list(offered)),
        choices=offered,
        may_schedule=any(
            current_actor().can(Permission.EDIT_THINGS, each) for each in template.environments
        ),
        template=template,
        asked=questions_of(template.visible_to_reader, with_defaults=True),
    )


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
        form = Form()
        given = {"not_before": FutureMoment().read(form, "not_before"), **form.filled("limit")}
        given["recheck"] = not form.checked("no_recheck")
        return apply_run(run, validate(ApplyIn, given), Origin(current_actor(), Trigger.WEB))

    return act_on_run(run_id, start)


# A waiting run's page is read again every few seconds. These parts of it are read only once.


@pages.get("/runs/<int:run_id>/review/changes")
@requires(Permission.READ_RUNS)
def changes(run_id: int) -> str:
    """Those that an apply is to make."""
    real = get_run(run_id)
    run = get_run(real.applies or run_id)
    checks = host_checks(run)
    checks = {host: checks[host] for host in real.exclusive_hosts or checks if host in checks}
    foreseen = dry_run_changes_of(run, checks)
    return render_template(
        "automation/launch/_changes.html", run=run, checks=checks, foreseen=foreseen
    )


@pages.get("/runs/<int:run_id>/review/hosts")
@requires(Permission.READ_RUNS)
def hosts(run_id: int) -> str:
    run, found, why_not = get_run(run_id), None, None
    try:
        if not (
            current_actor().can(Permission.APPROVE_RUNS, run.environment)
            or may_control(run, current_actor())
        ):
            raise Conflict("They are looked up only for those who may approve or cancel the run.")
        if not is_undecided(run):
            raise Conflict("The run no longer waits for approval.")
        found = find_hosts(run)
    except Problem as problem:
        why_not = problem.errors[0].message if problem.errors else problem.detail
    return render_template("automation/launch/_hosts.html", found=found, why_not=why_not)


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
        "automation/launch/_commits.html", run=run, earlier=earlier, found=found, why_not=why_not
    )


@pages.get("/runs/<int:run_id>/review/surprises")
@requires(Permission.READ_RUNS)
def surprises(run_id: int) -> str:
    run, groups, blind, why_not = get_run(run_id), [], [], None
    try:
        groups = by_task(surprises_of(run))
        blind = dry_run_changes_of(
            get_run(run.applies or 0), {*(run.exclusive_hosts or [])}
        ).without_diff
    except Conflict as problem:
        why_not = problem.detail
    return render_template(
        "automation/launch/_surprises.html", run=run, groups=groups, blind=blind, why_not=why_not
    )

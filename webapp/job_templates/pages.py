import secrets
from collections.abc import Callable
from typing import Any

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from webapp.credentials.resolve import credentials
from webapp.inventories.resolve import inventories
from webapp.job_templates import edit_form
from webapp.job_templates.approval import approve_run, reject_run
from webapp.job_templates.from_run import save_as_template
from webapp.job_templates.launch_form import launch_fields, to_launch
from webapp.job_templates.models import TemplateLaunch
from webapp.job_templates.resolve import templates
from webapp.job_templates.show import webhook_url
from webapp.named.page_routes import add_pages
from webapp.problems import Conflict
from webapp.projects.folders import DEFAULT, project_names
from webapp.runs.find import RunFilter, get_run, list_runs
from webapp.runs.launch import Origin, launch
from webapp.runs.models import Run, Trigger
from webapp.storage.database import db
from webapp.web.forms import Form, form_page
from webapp.web.permissions import Actor, Permission, current_actor, requires
from webapp.webhooks.receive import list_deliveries

pages = Blueprint("job_templates", __name__)


@pages.app_template_global()
def template_launch(run: Run) -> TemplateLaunch | None:
    return db.session.get(TemplateLaunch, run.id) if run.template else None


@pages.app_template_global()
def latest_runs(template: str, most: int) -> list[Run]:
    return list(list_runs(RunFilter(template=template, per_page=most)))[:most]


def _choices() -> dict[str, Any]:
    return {
        "projects": project_names(),
        "inventories": inventories.names(),
        "credentials": credentials.names(),
        "new_secret": request.form.get("webhook.secret") or secrets.token_urlsafe(24),
        "webhook_url": webhook_url,
        "list_deliveries": list_deliveries,
    }


add_pages(
    pages,
    templates,
    edit_form.to_body,
    edit_form.to_fields,
    _choices,
    defaults={"what": "playbook", "run.project": DEFAULT},
    read=Permission.READ_TEMPLATES,
)


@pages.route("/templates/<name>/launch", methods=["GET", "POST"], endpoint="launch")
@requires(Permission.LAUNCH_TEMPLATES)
def launch_template(name: str) -> ResponseReturnValue:
    template = templates.get(name)

    def start(form: Form) -> str:
        run = launch(to_launch(form, name, template.shown), Origin(current_actor(), Trigger.WEB))
        return url_for("runs.show", run_id=run.id)

    fields = launch_fields(template.shown)
    return form_page("job_templates/launch.html", start, fields, template=template)


@pages.route("/runs/<int:run_id>/save-as-template", methods=["GET", "POST"])
@requires(Permission.EDIT_THINGS)
def save_run(run_id: int) -> ResponseReturnValue:
    run = get_run(run_id)

    def save(form: Form) -> str:
        saved = save_as_template(run, form.text("name").strip(), current_actor())
        flash(f"Saved run {run_id} as the template {saved.name}. You can add a survey here.")
        return url_for(".edit", name=saved.name)

    return form_page("job_templates/save_run.html", save, run=run)


@pages.post("/runs/<int:run_id>/approve")
@requires(Permission.APPROVE_RUNS)
def approve(run_id: int) -> ResponseReturnValue:
    return _decide(approve_run, run_id)


@pages.post("/runs/<int:run_id>/reject")
@requires(Permission.APPROVE_RUNS)
def reject(run_id: int) -> ResponseReturnValue:
    return _decide(reject_run, run_id)


def _decide(decision: Callable[[Run, Actor], Run], run_id: int) -> ResponseReturnValue:
    try:
        decision(get_run(run_id), current_actor())
    except Conflict as problem:
        flash(problem.detail, "error")
    return redirect(url_for("runs.show", run_id=run_id), 303)

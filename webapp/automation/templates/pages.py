import secrets
from typing import Any

import sqlalchemy as sa
from flask import Blueprint, flash, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.automation.templates import edit_form
from webapp.automation.templates.from_run import copy_template, save_as_template
from webapp.automation.templates.launch_fields import RUN_FIELDS
from webapp.automation.templates.models import Template
from webapp.automation.templates.show import webhook_url
from webapp.automation.templates.step_fields import asked_of_step, step_fields, step_templates
from webapp.automation.templates.store import templates
from webapp.core.named.page_routes import add_pages
from webapp.core.storage.database import db
from webapp.core.web.forms import Form, form_page
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.credentials.store import credentials
from webapp.resources.inventories.store import inventories
from webapp.resources.projects.folders import DEFAULT, project_names
from webapp.runs.find import RunFilter, get_run, list_runs
from webapp.runs.models import Run

pages = Blueprint("templates", __name__)
pages.add_app_template_global(asked_of_step)
pages.record_once(lambda state: state.app.jinja_env.globals.update(run_fields=RUN_FIELDS))


@pages.app_template_global()
def template_names() -> list[str]:
    """Those that the reader may launch."""
    placed = db.session.execute(
        sa.select(Template.name, Template.environments).order_by(Template.name)
    )
    as_launcher, launch = current_actor().as_launcher, Permission.LAUNCH_TEMPLATES
    return [name for name, where in placed if any(as_launcher(name).can(launch, e) for e in where)]


@pages.app_template_global()
def latest_runs(template: str, most: int) -> list[Run]:
    return list(list_runs(RunFilter(template=template, per_page=most)))[:most]


def _choices() -> dict[str, Any]:
    return {
        "projects": project_names(),
        "inventories": inventories.names(),
        "credentials": credentials.names(),
        "step_templates": step_templates(),
        "new_secret": request.form.get("webhook.secret") or secrets.token_urlsafe(24),
        "webhook_url": webhook_url,
    }


add_pages(
    pages,
    templates,
    edit_form,
    _choices,
    new=lambda: {"what": "playbook", "run.project": DEFAULT},
    read=Permission.READ_TEMPLATES,
)


@pages.get("/templates/step-fields")
@requires(Permission.EDIT_THINGS)
def fields_of_step() -> str:
    """What a step may give the template that has just been chosen for it."""
    key, chosen = request.args.get("key", ""), request.args.get("template", "")
    pipeline = templates.find(request.args.get("pipeline", ""))
    is_editable = (
        pipeline and pipeline.is_pipeline and templates.may_edit(pipeline, current_actor())
    )
    saved = step_fields(pipeline.masked["steps"]) if pipeline and is_editable else {}
    form = Form(saved if saved.get(f"{key}.template") == chosen else {f"{key}.template": chosen})
    return render_template("automation/templates/_step_input.html", form=form, key=key)


@pages.route("/runs/<int:run_id>/save-as-template", methods=["GET", "POST"])
@requires(Permission.EDIT_THINGS)
def save_run(run_id: int) -> ResponseReturnValue:
    run = get_run(run_id)

    def save(form: Form) -> str:
        saved = save_as_template(run, form.text("name").strip(), current_actor())
        flash(f"Saved run {run_id} as the template {saved.name}. You can add a survey here.")
        return url_for(".edit", name=saved.name)

    return form_page("automation/templates/save_run.html", save, run=run)


@pages.route("/templates/<name>/copy", methods=["GET", "POST"])
@requires(Permission.EDIT_THINGS)
def copy(name: str) -> ResponseReturnValue:
    original = templates.get(name)

    def save(form: Form) -> str:
        saved = copy_template(name, form.text("name").strip(), current_actor())
        flash(f"Copied the template {name} to {saved.name}.")
        return url_for(".edit", name=saved.name)

    first = {"name": f"{name[:95].strip()} copy"}
    return form_page("automation/templates/copy.html", save, first, original=original)

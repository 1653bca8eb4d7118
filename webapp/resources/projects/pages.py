from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.core.named.page_routes import add_pages
from webapp.core.named.uses import users_of
from webapp.core.problems import Invalid, TooBusy, Unavailable
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.credentials.choice_field import (
    chosen_credential,
    credential_fields,
    credential_options,
)
from webapp.resources.projects.folders import DEFAULT, folder_at, project_names
from webapp.resources.projects.models import Project
from webapp.resources.projects.store import projects
from webapp.resources.projects.sync import known_playbooks, sync_project

pages = Blueprint("projects", __name__)
pages.add_app_template_global(project_names)
pages.context_processor(lambda: {"folder_at": folder_at, "fixed": [DEFAULT]})


def _to_body(form: Form) -> dict[str, Any]:
    if form.text("source") == "folder":
        return {"path": form.text("path").strip()}
    return {"git_url": form.text("git_url")} | form.filled("ref") | chosen_credential(form)


def _to_fields(project: Project) -> dict[str, Any]:
    fields = project.shown | {"source": "folder" if project.shown.get("path") else "git"}
    return fields | credential_fields(project.shown)


add_pages(
    pages,
    projects,
    _to_body,
    _to_fields,
    context=lambda: {"credential_options": credential_options},
    defaults={"source": "git"},
)


@pages.get("/projects/<name>/playbooks")
@requires(Permission.EDIT_THINGS)
def show(name: str) -> str:
    project = projects.get(name)
    found = {"playbooks": known_playbooks(project), "used_by": users_of(projects.path(name))}
    return render_template("resources/projects/show.html", project=project, **found)


@pages.post("/projects/<name>/sync")
@requires(Permission.EDIT_THINGS)
def sync(name: str) -> ResponseReturnValue:
    try:
        sync_project(name, current_actor(), reinstall="reinstall" in request.form)
    except (Invalid, TooBusy, Unavailable) as problem:
        message = problem.errors[0].message if problem.errors else problem.detail
        if message != projects.get(name).sync_error:  # The page shows that one anyway.
            flash(message, "error")
    else:
        flash(f"Synced the project {name}.")
    return redirect(url_for(".show", name=name), 303)

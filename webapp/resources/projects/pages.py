from collections.abc import Iterable, Mapping
from typing import Any

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from playdeck.formats.project_contents import Contents
from webapp.core.named.page_routes import add_pages
from webapp.core.named.uses import every_user_of, users_of
from webapp.core.problems import Invalid, TooBusy, Unavailable
from webapp.core.reading.fields import validate
from webapp.core.web.form_fields import Fields, Values
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.credentials.edit_form import CredentialChoice, credential_options
from webapp.resources.projects.config import ConfigState, config_user, things_of
from webapp.resources.projects.first_run import FirstRun, first_runs
from webapp.resources.projects.folders import DEFAULT, folder_at, project_names
from webapp.resources.projects.models import Project
from webapp.resources.projects.schema import ProjectIn
from webapp.resources.projects.store import projects
from webapp.resources.projects.sync import contents_of, known_contents, sync_project

_SUGGESTED = ("directory", "python_requirements", "config")
_OF_EITHER = (*_SUGGESTED, "strategy", "config_secrets")

pages = Blueprint("projects", __name__)
pages.add_app_template_global(project_names)
pages.context_processor(lambda: {"folder_at": folder_at, "fixed": [DEFAULT]})


@pages.app_template_global()
def address_of_project(name: str) -> str | None:
    """Its page, if the reader may open it."""
    project, actor = projects.find(name), current_actor()
    places = project.environments if project else []
    may_open = any(actor.can(Permission.EDIT_THINGS, each) for each in places)
    return url_for("projects.show", name=name) if may_open else None


class _EditForm(Fields):
    def fill(self, body: Mapping[str, Any], prefix: str = "") -> Values:
        # The project's page suggests these, by a link to this form.
        suggested = {name: request.args[name] for name in _SUGGESTED if name in request.args}
        return super().fill(body) | suggested | {"source": "folder" if body.get("path") else "git"}

    def read(self, form: Form, prefix: str = "", only: Iterable[str] | None = None) -> Values:
        own = ["path"] if form.text("source") == "folder" else ["git_url", "ref", "credential"]
        return {own[0]: ""} | super().read(form, only=[*own, *_OF_EITHER])


add_pages(
    pages,
    projects,
    _EditForm(ProjectIn, ["path", "git_url", "ref", *_OF_EITHER], credential=CredentialChoice()),
    context=lambda: {"credential_options": credential_options, "known_contents": known_contents},
    new=lambda: {"source": "git"},
    after_saving=".show",
)


@pages.get("/projects/<name>/playbooks")
@requires(Permission.EDIT_THINGS)
def show(name: str) -> str:
    project = projects.get(name)
    return render_template(
        "resources/projects/show.html",
        project=project,
        contents=(contents := known_contents(project)),
        first_runs=_offers(project, contents),
        used_by=users_of(projects.path(name)),
        config_state=ConfigState.of(project),
        config_user=config_user(project),
        managed_things=things_of(name),
    )


def _offers(project: Project, contents: Contents | None) -> list[FirstRun]:
    """Another folder would break the paths in all that uses the project."""
    offers = first_runs(project.masked, contents) if contents else []
    is_in_use = offers and every_user_of(projects.path(project.name))
    return [each for each in offers if not (each.directory and is_in_use)]


@pages.post("/projects/<name>/first-run")
@requires(Permission.EDIT_THINGS)
def first_run(name: str) -> ResponseReturnValue:
    """Save the folder and the requirements that were found, and lead to a run that uses them."""
    form = Form()
    found = form.filled("directory", "python_requirements")
    project = projects.get(name)
    offers = _offers(project, known_contents(project))
    if found.get("directory", "") not in [each.directory for each in offers]:
        flash("The project has changed since you opened its page, so nothing was saved.", "error")
        return redirect(url_for(".show", name=name), 303)
    projects.change(name, lambda saved: validate(ProjectIn, saved | found), current_actor())
    flash(f"Saved the project {name}. Check the run below, and start it.")
    wanted = form.filled("playbook", "inventory_paths")
    wanted |= {"inventory": ":project"} if "inventory_paths" in wanted else {}
    return redirect(url_for("launch.new", project=name, **wanted), 303)


@pages.post("/projects/<name>/fetch")
@requires(Permission.EDIT_THINGS)
def fetch(name: str) -> ResponseReturnValue:
    """For the page of a project that has not been fetched. It then shows what was found."""
    try:
        contents_of(name)
    except (Invalid, TooBusy, Unavailable) as problem:
        why = problem.errors[0].message if problem.errors else problem.detail
        return render_template("resources/projects/_not_fetched.html", why=why)
    return Response(headers={"HX-Refresh": "true"})


@pages.post("/projects/<name>/sync")
@requires(Permission.EDIT_THINGS)
def sync(name: str) -> ResponseReturnValue:
    try:
        project = sync_project(name, current_actor(), reinstall="reinstall" in request.form)
    except (Invalid, TooBusy, Unavailable) as problem:
        message = problem.errors[0].message if problem.errors else problem.detail
        if message != projects.get(name).sync_error:  # The page shows that one anyway.
            flash(message, "error")
    else:
        if not ConfigState.of(project).errors:  # The page shows those.
            flash(f"Synced the project {name}.")
    return redirect(url_for(".show", name=name), 303)

from pydantic import Field

from webapp.core.named.api_routes import add_routes
from webapp.core.named.schema import ThingOut, show_thing
from webapp.core.web.api_blueprint import Api, Out, Time
from webapp.core.web.paging import AfterName, Page, page_of
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.projects.config import ConfigState
from webapp.resources.projects.models import Project
from webapp.resources.projects.schema import SyncIn
from webapp.resources.projects.store import projects
from webapp.resources.projects.sync import contents_of, playbooks_of, sync_project

api = Api("projects")


class ProjectOut(ThingOut):
    """A project, and what its last sync found."""

    commit: str | None
    synced_at: Time | None
    sync_error: str | None
    config_commit: str | None = Field(description="The commit whose `config` file is in force.")
    config_error: str | None = Field(description="Why the newest one was not applied.")


def show_project(project: Project) -> ProjectOut:
    state = ConfigState.of(project)
    return ProjectOut(
        **dict(show_thing(project)),
        commit=project.commit,
        synced_at=project.synced_at,
        sync_error=project.sync_error,
        config_commit=state.commit,
        config_error="\n".join(state.errors_for(current_actor())) or None,
    )


add_routes(api, projects, show_project)


@api.get("/projects/<name>/playbooks")
@requires(Permission.EDIT_THINGS)
def playbooks(name: str, query: AfterName) -> Page[str]:
    """List the paths of a project's playbooks; for a git project, as of its newest fetch."""
    return page_of([each for each in playbooks_of(name) if each > query.after], query, str, str)


class InventoryPath(Out):
    path: str


@api.get("/projects/<name>/inventories")
@requires(Permission.EDIT_THINGS)
def inventories(name: str, query: AfterName) -> Page[InventoryPath]:
    """List the inventories found in a project; for a git project, as of its newest fetch."""
    later = [each for each in contents_of(name).inventories if each > query.after]
    return page_of(later, query, str, lambda path: InventoryPath(path=path))


@api.post("/projects/<name>/sync")
@requires(Permission.EDIT_THINGS)
def sync(name: str, body: SyncIn) -> ProjectOut:
    """Fetch a project, install its requirements and apply its `config`, and then answer."""
    return show_project(sync_project(name, current_actor(), body.reinstall))

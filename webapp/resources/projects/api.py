from webapp.core.named.api_routes import add_routes
from webapp.core.named.schema import ThingOut, show_thing
from webapp.core.web.api_blueprint import Api, Time
from webapp.core.web.paging import AfterName, Page, page_of
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.projects.models import Project
from webapp.resources.projects.schema import SyncIn
from webapp.resources.projects.store import projects
from webapp.resources.projects.sync import playbooks_of, sync_project

api = Api("projects")


class ProjectOut(ThingOut):
    """A project, and what its last sync found."""

    commit: str | None
    synced_at: Time | None
    sync_error: str | None


def show_project(project: Project) -> ProjectOut:
    return ProjectOut(
        **dict(show_thing(project)),
        commit=project.commit,
        synced_at=project.synced_at,
        sync_error=project.sync_error,
    )


add_routes(api, projects, show_project)


@api.get("/projects/<name>/playbooks")
@requires(Permission.EDIT_THINGS)
def playbooks(name: str, query: AfterName) -> Page[str]:
    """List the paths of a project's playbooks; for a git project, as of its last sync."""
    return page_of([each for each in playbooks_of(name) if each > query.after], query, str, str)


@api.post("/projects/<name>/sync")
@requires(Permission.EDIT_THINGS)
def sync(name: str, body: SyncIn) -> ProjectOut:
    """Fetch a project and install its requirements, and answer when that is done."""
    return show_project(sync_project(name, current_actor(), body.reinstall))

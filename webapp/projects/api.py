from webapp.problems import NotFound
from webapp.projects.folders import list_playbooks, project_folder
from webapp.web.api import Api
from webapp.web.paging import AfterName, Page, page_of
from webapp.web.permissions import Permission, requires

api = Api("projects")


@api.get("/projects/<name>/playbooks")
@requires(Permission.EDIT_THINGS)
def playbooks(name: str, query: AfterName) -> Page[str]:
    """List the paths of a project's playbooks."""
    if (folder := project_folder(name)) is None:
        raise NotFound(f"There is no project named {name}.")
    return page_of([each for each in list_playbooks(folder) if each > query.after], query, str, str)

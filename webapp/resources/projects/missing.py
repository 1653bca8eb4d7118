"""Warning of paths that a git project lacks. For a folder, `check_path` refuses them."""

from playdeck.formats.project_files import is_collection_playbook
from webapp.core.problems import suggestion
from webapp.resources.projects.store import projects
from webapp.resources.projects.sync import known_contents


class MissingPath(str):
    """A warning that is certain, as of the project's last fetch."""


def warn_of_missing(name: str, kind: str, paths: list[str]) -> list[str]:
    """It goes by the last fetch, so that saving never waits for a git server."""
    project = projects.find(name)  # An environment's editor may be only a viewer of it.
    if not (project and project.masked.get("git_url")):
        return []
    if (contents := known_contents(project)) is None:
        return [f"The project {name} has not been fetched, so the {kind}'s path was not checked."]
    known = contents.playbooks if kind == "playbook" else contents.inventories
    lacks = f"At its last fetch, the project {name} had no {kind}"
    return [
        MissingPath(f"{lacks} `{path}`.{suggestion(path, known)}")
        for path in paths
        if contents.lacks(path) and not (kind == "playbook" and is_collection_playbook(path))
    ]

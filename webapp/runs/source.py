"""Which projects a run's files come from."""

from dataclasses import dataclass, field

from webapp.credentials.resolve import Access
from webapp.inventories.resolve import Fleet
from webapp.problems import Invalid
from webapp.projects.folders import DEFAULT
from webapp.projects.resolve import check_path, open_project
from webapp.rundir.job import Source
from webapp.rundir.layout import PROJECT
from webapp.rundir.projects import INVENTORY_PROJECT
from webapp.runs.request import RunRequest


@dataclass
class Sources:
    project: Source | None = None
    inventory_project: Source | None = None
    inventories: list[str] = field(default_factory=list)
    """By path under the run's directory."""
    access: Access = field(default_factory=Access)


def choose_sources(request: RunRequest, fleet: Fleet) -> Sources:
    """A run with no project of its own takes its inventory's, with its settings and plugins."""
    name = request.project or (DEFAULT if request.playbook else None)
    name = name or (fleet.project.source.name if fleet.project else None)
    if name is None:
        if request.ref:
            raise Invalid("ref", "This goes only with a git project.")
        return Sources()
    own = open_project(name, request.ref)
    if request.playbook:
        check_path(own.source, request.playbook, "playbook", "playbook")
    if fleet.project is None:
        return Sources(own.source, access=own.access)
    if fleet.project.source.name == name:
        return Sources(own.source, None, [f"{PROJECT}/{fleet.path}"], own.access)
    other = fleet.project
    inventories = [f"{INVENTORY_PROJECT}/{fleet.path}"]
    return Sources(own.source, other.source, inventories, other.access | own.access)

"""Which projects a run's files come from."""

from dataclasses import dataclass, field

from webapp.core.problems import Invalid
from webapp.resources.credentials.opening import ResolvedCredential
from webapp.resources.inventories.building import ResolvedInventory
from webapp.resources.projects.folders import DEFAULT
from webapp.resources.projects.resolve import check_path, resolve_project
from webapp.rundir.job import Source
from webapp.rundir.layout import INVENTORY_PROJECT, PROJECT
from webapp.runs.request import RunRequest


@dataclass
class Sources:
    project: Source | None = None
    inventory_project: Source | None = None
    inventories: list[str] = field(default_factory=list)
    """By path under the run's directory."""
    access: ResolvedCredential = field(default_factory=ResolvedCredential)


def choose_sources(request: RunRequest, inventory: ResolvedInventory) -> Sources:
    """A run with no project of its own takes its inventory's, with its settings and plugins."""
    name = request.project or (DEFAULT if request.playbook else None)
    name = name or (inventory.project.source.name if inventory.project else None)
    if name is None:
        if request.ref:
            raise Invalid("ref", "This goes only with a git project.")
        return Sources()
    own = resolve_project(name, request.ref)
    if request.playbook:
        check_path(own.source, request.playbook, "playbook", "playbook")
    if inventory.project is None:
        return Sources(own.source, access=own.access)
    if inventory.project.source.name == name:
        return Sources(own.source, None, [f"{PROJECT}/{inventory.path}"], own.access)
    other = inventory.project
    inventories = [f"{INVENTORY_PROJECT}/{inventory.path}"]
    return Sources(own.source, other.source, inventories, other.access | own.access)

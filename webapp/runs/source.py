"""Which projects a run's files come from."""

import os
from dataclasses import dataclass, field, replace

from playdeck.formats.project_files import is_collection_playbook
from webapp.core.problems import Invalid, suggestion
from webapp.core.reading.fields import words
from webapp.core.settings import settings
from webapp.resources.credentials.opening import ResolvedCredential
from webapp.resources.inventories.building import ResolvedInventory
from webapp.resources.projects.folders import DEFAULT, cache_folder
from webapp.resources.projects.resolve import ResolvedProject, check_path, resolve_project
from webapp.resources.projects.schema import Strategy, working_folder
from webapp.rundir.job import Source
from webapp.rundir.layout import INVENTORY_PROJECT, PROJECT
from webapp.runs.request import RunRequest
from webapp.runs.trees.schema import Tree

_NO_PROJECT = "(tree)"  # No project can have this name.


@dataclass
class Sources:
    project: Source | None = None
    inventory_project: Source | None = None
    inventories: list[str] = field(default_factory=list)
    vars_files: list[str] = field(default_factory=list)
    """Both by path under the run's directory."""
    access: ResolvedCredential = field(default_factory=ResolvedCredential)
    strategy: Strategy | None = None
    notes: list[str] = field(default_factory=list)

    def path_of(self, name: str) -> str:
        """For a file in Ansible's own folder: its path from the top of the run's project."""
        return self.project.path_of(name) if self.project else name


def choose_sources(request: RunRequest, inventory: ResolvedInventory) -> Sources:
    if (own := _own_project(request, inventory)) is None:
        if request.ref:
            raise Invalid("ref", "This goes only with a git project.")
        for each in ("inventory_paths", "vars_files", "directory"):
            if getattr(request, each):
                raise Invalid(each, "These are paths in a project. Say which, in `project`.")
        return Sources()

    def checked(paths: list[str], field: str, kind: str) -> list[str]:
        for path in paths:
            check_path(own.source, path, field, kind)
            if request.tree and not (kind == "playbook" and is_collection_playbook(path)):
                _check_in_tree(request.tree, own.source.path_of(path), field, kind)
        return [own.source.path_of(path, PROJECT) for path in paths]

    checked(words(request.playbook), "playbook", "playbook")
    sources = Sources(own.source, access=own.access, strategy=own.strategy)
    if other := inventory.project:
        name = other.source.name
        holder, part = (own, PROJECT) if name == own.source.name else (other, INVENTORY_PROJECT)
        if request.directory:  # The inventory's paths still start at its project's own folder.
            holder = other
        sources.inventories = [holder.source.path_of(path, part) for path in inventory.paths]
        if part == INVENTORY_PROJECT:
            sources.inventory_project, sources.access = other.source, other.access | own.access
            if request.tree:
                _refuse_two_meanings(request, other.source, inventory.paths)
                sources.notes.append(f"The inventory is that of project {name}, not the tree's.")
    sources.inventories += checked(words(request.inventory_paths), "inventory_paths", "inventory")
    sources.vars_files = checked(words(request.vars_files), "vars_files", "file of variables")
    return sources


def _refuse_two_meanings(request: RunRequest, other: Source, paths: list[str]) -> None:
    """A check of a change to the inventory would find that it changes nothing."""
    contents = request.tree.contents if request.tree and not request.project else None
    for path in paths:
        if contents and any(map(contents.may_have, (other.path_of(path), os.path.normpath(path)))):
            raise Invalid(
                "project",
                f"The inventory is {path} in the project {other.name}, and the tree has that path "
                f"too. To read it from the tree, give the project {other.name}. To read it from "
                f"there, give another, such as {DEFAULT}.",
            )


def _own_project(request: RunRequest, inventory: ResolvedInventory) -> ResolvedProject | None:
    """A run with no files of its own takes its inventory's, with its settings and plugins."""
    if request.tree:
        return _resolve_tree(request.tree, request.project, request.tree_directory)
    name = request.project or (DEFAULT if request.playbook else None)
    name = name or (inventory.project.source.name if inventory.project else None)
    return resolve_project(name, request.ref, request.directory) if name else None


def _resolve_tree(tree: Tree, project: str | None, directory: str | None) -> ResolvedProject:
    """`project` gives its credential and its settings, but neither its files nor its caches."""
    bare = Source(_NO_PROJECT, "", timeout=settings().git_timeout)
    own = resolve_project(project) if project else ResolvedProject(bare, ResolvedCredential(), None)
    tree.about.directory = _directory(tree, directory, own.source.directory)
    source = replace(
        own.source,
        tree=tree.key,
        directory=tree.about.directory,
        # Each sender's own, so that nobody's trial leaves anything in another's.
        cache=str(cache_folder(f"{_NO_PROJECT}\0{tree.about.sent_by}\0{own.source.name}")),
        folder=None,
        git_url=None,
        ref=None,
        own_ref=None,
    )
    return replace(own, source=source)


def _check_in_tree(tree: Tree, path: str, field: str, kind: str) -> None:
    """`path` starts at the top. Of an earlier run's tree, only the worker can tell."""
    if tree.contents and not tree.contents.may_have(path):
        name = path.rpartition("/")[2]
        alike = [each for each in tree.contents.files if each.endswith(name[-4:])][:1000]
        raise Invalid(field, f"The tree has no {kind} {path}.{suggestion(path, alike)}")


def _directory(tree: Tree, asked: str | None, of_project: str) -> str:
    if tree.contents is None:
        return tree.about.directory if asked is None else working_folder(asked)
    if asked is None:
        # Without that folder, the tree is taken to be that folder itself.
        return of_project if tree.contents.may_have(of_project) else ""
    _check_in_tree(tree, working_folder(asked), "tree_directory", "folder")
    return working_folder(asked)

"""A tree in the place of a project."""

from dataclasses import replace

from webapp.core.problems import Invalid, suggestion
from webapp.core.settings import settings
from webapp.resources.credentials.opening import ResolvedCredential
from webapp.resources.projects.folders import cache_folder
from webapp.resources.projects.resolve import ResolvedProject, resolve_project
from webapp.resources.projects.schema import working_folder
from webapp.rundir.job import Source
from webapp.runs.trees.schema import Tree

_NO_PROJECT = "(tree)"  # No project can have this name.


def resolve_tree(tree: Tree, project: str | None, directory: str | None) -> ResolvedProject:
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


def check_in_tree(tree: Tree, path: str, field: str, kind: str) -> None:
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
    check_in_tree(tree, working_folder(asked), "tree_directory", "folder")
    return working_folder(asked)

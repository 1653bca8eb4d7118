"""A run that names an environment's inventory by its files would go around that one's rules."""

import posixpath
from pathlib import PurePosixPath

import sqlalchemy as sa

from webapp.core.named.uses import every_user_of, in_sight
from webapp.core.problems import Invalid
from webapp.core.reading.fields import words
from webapp.core.storage.database import db
from webapp.core.storage.sight import OUTSIDE, seeing_everything
from webapp.resources.inventories.models import Inventory
from webapp.resources.projects.store import projects


def refuse_placed_files(
    project: str, paths: list[str], directory: str | None, environment: str
) -> None:
    """This catches a slip. Only a credential in the environment keeps anyone off its hosts."""
    if directory:
        start = f"/{projects.body_of(project, 'project').directory or ''}"
        paths = [posixpath.relpath(f"/{directory}/{each}", start) for each in paths]
    given = set(map(_normal, paths))
    named = {
        each: files
        for each, files in _files_of_inventories(project).items()
        if all(any(_overlap(file, path) for path in given) for file in files)
    }
    # Two environments may share a file, such as a plugin's config, and differ in credentials.
    own = [files for each, files in named.items() if environment in each.environments]
    for each, files in named.items():
        if each.environments == [OUTSIDE] or (environment and files in own):
            continue
        if not in_sight([each.path]):
            raise Invalid(
                "inventory_paths", "These hosts are in an environment that you are not in."
            )
        raise Invalid(
            "inventory_paths",
            f"These are the files of the saved inventory {each.name}, which is in "
            f"{each.environments[0]}. Use that inventory, so that the environment's rules hold.",
        )


def _files_of_inventories(project: str) -> dict[Inventory, set[PurePosixPath]]:
    users = (each.partition("/") for each in every_user_of(f"projects/{project}"))
    names = [name for plural, _, name in users if plural == Inventory.__tablename__]
    with seeing_everything():
        saved = db.session.scalars(sa.select(Inventory).where(Inventory.name.in_(names)))
        return {each: set(map(_normal, words(each.masked["path"]))) for each in saved}


def _normal(path: str) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath(path))


def _overlap(one: PurePosixPath, other: PurePosixPath) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)

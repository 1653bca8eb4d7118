"""The folders that projects have in the instance: the default project, and each one's cache."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from webapp.common.git_urls import local_path
from webapp.core.instance import bundled, write_private
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.core.storage.sight import OUTSIDE
from webapp.resources.projects.models import Project

DEFAULT = "default"
DEFAULT_BODY = {"path": f"projects/{DEFAULT}"}
"""Relative to the instance, which may be moved or restored elsewhere."""

_GENERATION = "generation"


def create_default_project() -> None:
    folder = settings().paths.projects / DEFAULT
    if not folder.exists():
        shutil.copytree(bundled("examples"), folder, copy_function=shutil.copyfile)
    if DEFAULT not in project_names():
        db.session.add(
            Project(
                name=DEFAULT, with_secrets=DEFAULT_BODY, masked=DEFAULT_BODY, saved_by_admin=True
            )
        )
        db.session.commit()


def project_names() -> list[str]:
    """Every project's name, with `default` first."""
    in_order = sa.select(Project.name).order_by(Project.name != DEFAULT, Project.name)
    return list(db.session.scalars(in_order))


def folder_at(path: str) -> Path:
    return settings().paths.root / path


def folders_in_environments() -> list[str]:
    """Of the projects on this machine that only some users may see."""
    placed = sa.select(Project.masked).where(Project.environments != [OUTSIDE])
    saved = db.session.scalars(placed)
    paths = (each.get("path") or local_path(each["git_url"]) for each in saved)
    return [str(folder_at(path)) for path in paths if path]


def cache_folder(name: str) -> Path:
    return settings().paths.project_caches / hashlib.sha256(name.encode()).hexdigest()[:24]


def read_generation(name: str) -> str:
    """What the project's last reinstall was marked with."""
    with suppress(FileNotFoundError):
        return (cache_folder(name) / _GENERATION).read_text()
    return ""


def write_generation(name: str, generation: str) -> None:
    cache_folder(name).mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(cache_folder(name) / _GENERATION, generation.encode())

"""Getting a project's `config` file, from its folder or from one commit in its cache."""

import os
from pathlib import Path

from playdeck.formats.project_files import is_inside
from webapp.common.git_urls import mirror_path
from webapp.core.problems import Invalid, Unavailable
from webapp.core.settings import settings
from webapp.core.storage.off_loop import off_loop
from webapp.resources.projects.folders import cache_folder, folder_at
from webapp.resources.projects.mirror_reading import ask_git
from webapp.resources.projects.models import Project

_MISSING = "The project has no file {}."
_OUTSIDE = "{} is a link that leads outside the project."


def read_config_file(project: Project, commit: str | None) -> bytes:
    saved = project.shown
    path = os.path.normpath(os.path.join(saved.get("directory", ""), saved["config"]))
    if commit is None:
        return off_loop(_from_folder, folder_at(saved["path"]), path)
    mirror = mirror_path(cache_folder(project.name), saved["git_url"])
    asked = f"{commit}:{path}\n".encode()
    found = ask_git(mirror, "cat-file", "--batch-check", "--follow-symlinks", stdin=asked)
    match (found or b"").decode(errors="replace").split("\n")[0].split(" "):
        case [""]:
            pass
        case ["symlink", _]:
            raise Invalid("", _OUTSIDE.format(path))
        case [blob, "blob", size] if size.isdigit():
            _check_size(path, int(size))
            if (content := ask_git(mirror, "cat-file", "blob", blob)) is not None:
                return content
        case _:
            raise Invalid("", _MISSING.format(path))
    raise Unavailable("The server's copy of the repository cannot be read.")


def _from_folder(root: Path, path: str) -> bytes:
    if not is_inside(root, path):
        raise Invalid("", _OUTSIDE.format(path))
    if not os.path.isfile(file := root / path):
        raise Invalid("", _MISSING.format(path))
    try:
        _check_size(path, file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise Invalid("", f"{path} cannot be read: {error.strerror}.") from None


def _check_size(path: str, size: int) -> None:
    if size > (most := settings().max_body_bytes):
        raise Invalid("", f"{path} is larger than {most} bytes (PLAYDECK_MAX_BODY_BYTES).")

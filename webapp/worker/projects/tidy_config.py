"""Making a project's ansible.cfg readable for Ansible."""

import os
from pathlib import Path

from webapp.common.project_files import is_inside
from webapp.worker.ansible_config import NAME, text_of
from webapp.worker.projects.programs import ProjectTrouble


def tidy(project: Path, original: Path) -> None:
    """Give the run a copy that Ansible can read, if an editor saved it with a BOM or CRLF."""
    path = project / NAME
    if not os.path.isfile(path):
        return
    if project == original and not is_inside(project, NAME):
        raise ProjectTrouble(f"{NAME} is a link that leads outside the project.")
    saved = path.read_bytes()
    try:
        tidied = text_of(saved).encode(errors="surrogateescape")
    except UnicodeDecodeError:
        raise ProjectTrouble(f"{NAME} is not text. Save it as UTF-8.") from None
    if tidied != saved:
        path.unlink()  # In a folder project it is a link to the user's own file.
        path.write_bytes(tidied)

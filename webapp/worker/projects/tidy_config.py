"""Making a project's ansible.cfg readable for Ansible."""

import os
from pathlib import Path

from webapp.worker.ansible_config import NAME, text_of
from webapp.worker.projects.programs import ProjectTrouble
from webapp.worker.projects.requirements import ProjectFiles


def tidy(folder: Path, original: ProjectFiles) -> None:
    """Give the run a copy that Ansible can read, if an editor saved it with a BOM or CRLF."""
    path = folder / NAME
    if not os.path.isfile(path):
        return
    if folder == original.folder and not original.has(path):
        raise ProjectTrouble(f"{NAME} is a link that leads outside the project.")
    saved = path.read_bytes()
    try:
        tidied = text_of(saved).encode(errors="surrogateescape")
    except UnicodeDecodeError:
        raise ProjectTrouble(f"{NAME} is not text. Save it as UTF-8.") from None
    if tidied != saved:
        path.unlink()  # In a folder project it is a link to the user's own file.
        path.write_bytes(tidied)

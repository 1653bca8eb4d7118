"""Making a project's ansible.cfg readable for Ansible."""

import os
import re
from pathlib import Path

from webapp.worker.ansible_config import NAME, text_of
from webapp.worker.projects.programs import ProjectTrouble
from webapp.worker.projects.requirements import ProjectFiles

# Ansible takes these from the copy's folder, and a run writes there.
_WRITTEN_AT = re.compile(rb"(?m)^((?:inventory|log_path)[ \t]*[=:][ \t]*)(.+)")
_RELATIVE = re.compile(rb"(^|,\s*)(?=[\w.])")


def tidy(folder: Path, original: ProjectFiles, runs_in_original: bool) -> None:
    """Give the run a copy that Ansible can read, if an editor saved it with a BOM or as UTF-16."""
    path = folder / NAME
    if folder == original.folder and os.path.isfile(path) and not original.has(path):
        raise ProjectTrouble(f"{NAME} is a link that leads outside the project.")
    if is_needed(folder):
        tidied = _tidied(path.read_bytes())
        if runs_in_original:
            tidied = _starting_at(bytes(original.folder), tidied)
        path.unlink()  # In a folder project it is a link to the user's own file.
        path.write_bytes(tidied)


def is_needed(folder: Path) -> bool:
    """Not for CRLF alone, which Ansible reads. A copy would make the checkout dirty for git."""
    saved = (folder / NAME).read_bytes() if os.path.isfile(folder / NAME) else b""
    return _tidied(saved) != saved.replace(b"\r\n", b"\n")


def _starting_at(folder: bytes, config: bytes) -> bytes:
    def in_full(line: re.Match[bytes]) -> bytes:
        return line[1] + _RELATIVE.sub(lambda start: start[1] + folder + b"/", line[2])

    return _WRITTEN_AT.sub(in_full, config)


def _tidied(saved: bytes) -> bytes:
    try:
        return text_of(saved).encode(errors="surrogateescape")
    except UnicodeDecodeError:
        raise ProjectTrouble(f"{NAME} is not text. Save it as UTF-8.") from None

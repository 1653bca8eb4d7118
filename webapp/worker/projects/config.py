"""A project's ansible.cfg."""

import codecs
import configparser
import os
from pathlib import Path

from webapp.rundir.projects import is_inside
from webapp.worker.projects.programs import ProjectTrouble

NAME = "ansible.cfg"


def tidy(project: Path, original: Path) -> None:
    """Give the run a copy that Ansible can read, if an editor saved it with a BOM or CRLF."""
    path = project / NAME
    if not os.path.isfile(path):
        return
    if project == original and not is_inside(project, NAME):
        raise ProjectTrouble(f"{NAME} is a link that leads outside the project.")
    saved = path.read_bytes()
    if (tidied := _text(saved).encode(errors="surrogateescape")) != saved:
        path.unlink()  # In a folder project it is a link to the user's own file.
        path.write_bytes(tidied)


def read(path: Path | None) -> configparser.ConfigParser:
    """Empty if the file is missing or malformed. Ansible reports the latter, with the line."""
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, inline_comment_prefixes=(";",)
    )
    try:
        parser.read_string(_text(path.read_bytes()) if path and os.path.isfile(path) else "")
    except (configparser.Error, OSError):
        return configparser.ConfigParser()
    return parser


def _text(saved: bytes) -> str:
    if saved.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return saved.decode("utf-16", errors="replace").replace("\r\n", "\n")
    return saved.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n")

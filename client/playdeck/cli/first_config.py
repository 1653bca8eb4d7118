"""A first configuration file for a repository, from the playbooks and inventories in it."""

import json
import os
import re
import shlex
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from playdeck.errors import Refused
from playdeck.formats.project_contents import find_contents
from playdeck.formats.tidy_yaml import as_tidy_yaml

FILE_NAME = "playdeck.yml"

_SAY_NOTHING = {"inventory", "inventories", "hosts", "playbooks", "environments", "main"}
_MOST_CHOICES = 100
_HEAD = """\
# yaml-language-server: $schema={server}/api/v1/config/schema
#
# Each name maps to the body that its PUT takes. Names are shared by the whole server.
# An inventory also takes `credential` and `environment`, which name saved ones.
"""


class FirstConfig(NamedTuple):
    project: str
    text: str
    summary: str


def first_config(folder: Path, project: str | None, server: str) -> FirstConfig:
    found, project = find_contents(folder), project or _as_name(folder.resolve().name)
    # A folder that is an inventory stands for the files in it.
    sources = [
        path
        for path in found.inventories
        if not any(path.startswith(f"{other}/") for other in found.inventories)
    ]
    if not (found.playbooks or sources):
        raise Refused(f"{folder} has no playbook or inventory. Run this where you run Ansible.")
    inventories = {
        name: {"project": project, "path": path} for name, path in _named(sources, project).items()
    }
    templates = {
        name: _template(project, path, list(inventories)[:_MOST_CHOICES])
        for name, path in _named(found.playbooks, project).items()
    }
    parts = [as_tidy_yaml({"inventories": inventories}), as_tidy_yaml({"templates": templates})]
    summary = (
        f"{len(templates)} {'template' if len(templates) == 1 else 'templates'} and "
        f"{len(inventories)} {'inventory' if len(inventories) == 1 else 'inventories'}"
    )
    return FirstConfig(project, "\n".join([_HEAD.format(server=server), *parts]), summary)


def next_steps(folder: Path, project: str) -> str:
    # A user's name or a token in the address is of no use to the server.
    url = re.sub(r"^(https?://)[^/]*@", r"\1", _git(folder, "remote", "get-url", "origin"))
    body = {"git_url": url or "THE REPOSITORY'S URL", "config": FILE_NAME}
    if directory := _git(folder, "rev-parse", "--show-prefix").rstrip("/"):
        body["directory"] = directory
    document = shlex.quote(json.dumps({"projects": {project: body}}))
    return (
        f"Commit and push it. Then save the project:\n\n  echo {document} | playdeck config apply -"
    )


def _template(project: str, playbook: str, inventories: list[str]) -> dict[str, Any]:
    run, ask = {"project": project, "playbook": playbook}, ["limit", "tags", "check", "diff"]
    if len(inventories) > 1:  # With no default, so that none is deployed to by accident.
        return {"run": run, "ask": ["inventory", *ask], "inventories": inventories}
    return {"run": run | ({"inventory": inventories[0]} if inventories else {}), "ask": ask}


def _named(paths: list[str], project: str) -> dict[str, str]:
    """Each by the last telling part of its path, or by all of it if two would share that."""
    short = {path: _as_name(_telling_part(path) or project) for path in paths}
    counts = Counter(short.values())
    named: dict[str, str] = {}
    for path, name in short.items():
        whole = name if counts[name] == 1 else _as_name(os.path.splitext(path)[0])
        named[f"{whole}-{len(named) + 1}" if whole in named else whole] = path
    return named


def _telling_part(path: str) -> str | None:
    parts = PurePosixPath(re.sub(r"\.(ya?ml|ini|json|py|sh)$", "", path)).parts
    return next((part for part in reversed(parts) if part not in _SAY_NOTHING), None)


def _as_name(text: str) -> str:
    return re.sub(r"[^\w.@+-]+", "-", text).strip(".@+-")[:90] or "main"


def _git(folder: Path, *arguments: str) -> str:
    with suppress(OSError):
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
        return done.stdout.decode(errors="replace").strip()
    return ""

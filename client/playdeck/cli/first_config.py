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
from playdeck.formats.project_contents import Contents, find_contents
from playdeck.formats.text import decode
from playdeck.formats.yaml_text import as_tidy_yaml

FILE_NAME = "playdeck.yml"

_SAY_NOTHING = {"inventory", "inventories", "hosts", "playbooks", "environments", "main"}
_MOST_TEMPLATES, _MOST_CHOICES = 20, 10
_SHARED_FOLDER = re.compile(r"(\w+[_-])?(inventory|inventories|hosts|env|envs|environments)/")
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
    left_out: list[str]


def first_config(folder: Path, project: str | None, server: str) -> FirstConfig:
    found, project = find_contents(folder), project or _as_name(folder.resolve().name)
    parts_of_others = {part for each in found.playbooks for part in _imported_by(folder, each)}
    playbooks = [each for each in found.playbooks_in(".") if each not in parts_of_others]
    kept = playbooks[:_MOST_TEMPLATES]
    sources = [each for each in found.inventories_for(".") if not _has_script(folder / each)]
    if not (kept or sources):
        only = ", but only tests or examples" if found.playbooks else ""
        raise Refused(
            f"{folder} has no playbook or inventory{only}. Run this where you run Ansible."
        )
    nearest = {playbook: _nearest(playbook, sources) for playbook in kept}
    wanted = [each for each in sources if not kept or any(each in own for own in nearest.values())]
    inventories = _named(wanted, project)
    templates = {
        name: _template(
            project, path, found, [n for n, p in inventories.items() if p in nearest[path]]
        )
        for name, path in _named(kept, project).items()
    }
    saved = {name: {"project": project, "path": path} for name, path in inventories.items()}
    parts = [as_tidy_yaml({"inventories": saved}), as_tidy_yaml({"templates": templates})]
    summary = (
        f"{len(templates)} {'template' if len(templates) == 1 else 'templates'} and "
        f"{len(inventories)} {'inventory' if len(inventories) == 1 else 'inventories'}"
    )
    left_out = [each for each in found.playbooks if each not in kept]
    left_out += [
        e for e in found.inventories if not any(f"{e}/".startswith(f"{w}/") for w in wanted)
    ]
    return FirstConfig(project, "\n".join([_HEAD.format(server=server), *parts]), summary, left_out)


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


def _template(
    project: str, playbook: str, found: Contents, inventories: list[str]
) -> dict[str, Any]:
    run, ask = {"project": project, "playbook": playbook}, ["limit", "tags", "check", "diff"]
    if around := [each for each in found.configured_folders if playbook.startswith(f"{each}/")]:
        run |= {"directory": around[-1], "playbook": os.path.relpath(playbook, around[-1])}
    if len(inventories) > 1:  # With no default, so that none is deployed to by accident.
        return {"run": run, "ask": ["inventory", *ask], "inventories": inventories}
    return {"run": run | ({"inventory": inventories[0]} if inventories else {}), "ask": ask}


def _nearest(playbook: str, inventories: list[str]) -> list[str]:
    """Those that share the most of its path, or else those that are meant for every playbook."""
    shared = {each: len(Path(os.path.commonpath([playbook, each])).parts) for each in inventories}
    most = max(shared.values(), default=0)
    own = [each for each in inventories if shared[each] == most]
    return [e for e in own if most or "/" not in e or _SHARED_FOLDER.match(e)][:_MOST_CHOICES]


def _imported_by(folder: Path, playbook: str) -> list[str]:
    text = decode((folder / playbook).read_bytes(), errors="replace")
    named = re.findall(r"""(?m)^[^#\n]*import_playbook:\s*["']?([^\s"']+)""", text)
    return [os.path.normpath(os.path.join(os.path.dirname(playbook), each)) for each in named]


def _has_script(path: Path) -> bool:
    """Ansible would run it, so only a person can say that it is an inventory."""
    files = [each for each in (path.iterdir() if path.is_dir() else [path]) if each.is_file()]
    return any(each.read_bytes().startswith(b"#!") for each in files if os.access(each, os.R_OK))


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

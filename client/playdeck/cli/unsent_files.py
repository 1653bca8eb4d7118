"""Warning of local files that a run would use in a terminal, and that are not being sent."""

import configparser
import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import yaml

from playdeck.cli.following import printable
from playdeck.cli.tree.local_tree import LocalTree
from playdeck.client import Client
from playdeck.errors import Refused
from playdeck.formats.listing import first_few
from playdeck.formats.text import decode, tidy
from playdeck.formats.yaml_text import QUICK_LOADER

_BESIDE_A_PLAYBOOK = ("group_vars", "host_vars", "library", "module_utils", "*_plugins")
_TASK_LISTS = ("tasks", "pre_tasks", "post_tasks", "handlers", "block", "rescue", "always")
# For each action, the option that names a local file, and the folder where Ansible looks first.
_READS = {
    **dict.fromkeys(("include_tasks", "import_tasks"), ("file", "tasks")),
    **dict.fromkeys(("template", "win_template"), ("src", "templates")),
    **dict.fromkeys(("copy", "win_copy", "unarchive", "synchronize", "patch"), ("src", "files")),
    **dict.fromkeys(("with_file", "with_fileglob", "with_first_found"), ("files", "files")),
    "script": ("cmd", "files"),
    "include_vars": ("file|dir", "vars"),
    "vars_files": ("", "vars"),
}
_LOOKUP = re.compile(
    r"""\b(?:lookup|query|q)\(\s*["'](?:ansible\.builtin\.)?(file|template|fileglob)["']\s*,"""
    r"""\s*["']([^"'\n]+)["']"""
)
_EXPRESSION = re.compile(r"\{\{.*?\}\}")
_OWN_FOLDER = re.compile(r"^\{\{\s*playbook_dir\s*\}\}/")
_MOST_NAMED = 8
_PASSWORD_FILE = re.compile(rb"""\(\s*['"][\w.]*password['"]\s*,[^'")]*['"]/?([\w.][\w./-]*)""")


def warn_of_lone_playbook(playbook: str) -> None:
    if needed := needed_files(Path(playbook), Path.cwd()):
        folder = os.path.commonpath([os.path.abspath(playbook), *needed])
        _warn(
            f"only {playbook} is sent, and not {_some(needed)}. The run uses the server's files "
            f"in their place, if it has any. To send yours, add --tree {os.path.relpath(folder)}"
        )


def warn_of_gaps(tree: LocalTree, request: dict[str, Any]) -> None:
    inventories = [tree.working / each for each in request.get("inventory_paths", [])]
    if not request.keys() & {"inventory", "inventory_text", "inventory_paths"}:
        inventories = [*filter(Path.exists, _configured_paths(tree.working, "inventory", ","))]
    playbook = request.get("playbook")
    needed = needed_files(tree.working / playbook, tree.working) if playbook else []
    for inventory in inventories:
        beside = [inventory.parent / "group_vars", inventory.parent / "host_vars"]
        needed += [inventory, *([] if inventory.is_dir() else filter(Path.is_dir, beside))]
    folders = [tree.working / os.path.dirname(playbook or ""), *inventories]
    needed += _password_files(tree, [each if each.is_dir() else each.parent for each in folders])
    if left_out := dict.fromkeys(path for each in needed for path in tree.left_out_of(each)):
        _warn(f"not sent, as ignored by git or outside the tree: {_some(left_out)}")


def _password_files(tree: LocalTree, folders: list[Path]) -> list[Path]:
    """Those that a `password` lookup names, as far as its first piece of text tells."""
    named = set()
    for path in tree.listing.paths:
        if path.endswith((".yml", ".yaml", ".j2")) or "_vars/" in path:
            with suppress(OSError):
                named.update(_PASSWORD_FILE.findall((tree.root / path).read_bytes()))
    places = (folder / os.fsdecode(name) for folder in folders for name in sorted(named))
    return list(filter(os.path.exists, places))


def warn_of_namesakes(server: Client, tree: LocalTree, inventories: Iterable[str]) -> None:
    for name in inventories:
        if os.sep not in name and name.strip(".") and tree.find(name):
            with suppress(Refused):
                server.call(f"/inventories/{quote(name, safe='', errors='replace')}")
                _warn(
                    f"{name} means the tree's inventory, and not the saved one, whose credential "
                    "and environment do not apply. Name a credential with --credential."
                )


def _some(paths: Iterable[Path]) -> str:
    return first_few(map(os.path.relpath, paths), _MOST_NAMED)


def _warn(text: str) -> None:
    click.echo(printable(f"warning: {text}"), err=True)


def needed_files(playbook: Path, working: Path) -> list[Path]:
    """Files and folders that exist. `working` is where Ansible would run."""
    if not os.path.isfile(playbook):
        return []
    search = _Search(working)
    found = [working / "ansible.cfg", *search.of_playbook(playbook)]
    paths = dict.fromkeys(Path(os.path.abspath(each)) for each in found)
    return [each for each in paths if os.path.exists(each) and not each.samefile(playbook)]


class _Search:
    def __init__(self, working: Path) -> None:
        self._role_folders = _configured_paths(working, "roles_path", ":")
        self._seen: set[str] = set()

    def of_playbook(self, playbook: Path) -> Iterator[Path]:
        if (real := os.path.realpath(playbook)) in self._seen or not os.path.isfile(real):
            return
        self._seen.add(real)
        folder = playbook.parent
        # Ansible itself tells what is wrong with a playbook.
        with suppress(OSError, ValueError, yaml.YAMLError, RecursionError):
            text = tidy(decode(playbook.read_bytes()))
            yield from self._of_steps(yaml.compose(text, QUICK_LOADER), folder, set())
            for lookup, name in _LOOKUP.findall(text):
                yield from _files_at(name, folder, "templates" if lookup == "template" else "files")
        for pattern in _BESIDE_A_PLAYBOOK:
            yield from sorted(folder.glob(pattern))

    def _of_steps(self, steps: yaml.Node | None, folder: Path, seen: set[int]) -> Iterator[Path]:
        """Of plays or tasks. With aliases, a small file can hold the same one very many times."""
        for step in steps.value if isinstance(steps, yaml.SequenceNode) else ():
            if isinstance(step, yaml.MappingNode) and id(step) not in seen:
                seen.add(id(step))
                for key, value in step.value:
                    action = key.value.rpartition(".")[2] if isinstance(key.value, str) else ""
                    if action in _TASK_LISTS:
                        yield from self._of_steps(value, folder, seen)
                    else:
                        yield from self._of_action(action, value, folder)

    def _of_action(self, action: str, value: yaml.Node, folder: Path) -> Iterator[Path]:
        if action == "import_playbook":
            for name in _named(value, ""):
                yield folder / name
                yield from self.of_playbook(folder / name)
        elif action in ("roles", "include_role", "import_role"):
            for name in _named(value, "role|name"):
                places = (folder / "roles", *self._role_folders, folder)
                found = (path for each in places for path in _matching(name, each) if path.is_dir())
                yield from [*found][:1]
        elif action in _READS and not _is_remote(value):
            option, subfolder = _READS[action]
            for name in _named(value, option):
                name = _EXPRESSION.sub("{{}}", _OWN_FOLDER.sub("", name))
                yield from _files_at(
                    name.split()[0] if action == "script" else name, folder, subfolder
                )


def _named(value: yaml.Node, option: str, depth: int = 0) -> Iterator[str]:
    """The values of this option, given as a mapping, as `name=value` or by itself."""
    if isinstance(value, yaml.ScalarNode):
        pair = re.search(rf"""\b(?:{option})=["']?((?:\{{\{{.*?\}}\}}|[^\s"'])+)""", value.value)
        if text := (pair[1] if option and pair else value.value).strip():
            yield text
    elif isinstance(value, yaml.SequenceNode) and depth < 2:
        for each in value.value:
            yield from _named(each, option, depth + 1)
    elif isinstance(value, yaml.MappingNode) and depth < 2:
        for key, each in value.value:
            if key.value in option.split("|"):
                yield from _named(each, "", depth + 1)


def _is_remote(value: yaml.Node) -> bool:
    return any(each.lower() in ("true", "yes") for each in _named(value, "remote_src"))


def _files_at(name: str, folder: Path, subfolder: str) -> Iterator[Path]:
    if name.startswith(("/", "~")):
        return  # The path is probably meant on the server, and a tree cannot bring it.
    yield from _matching(name, folder / subfolder)
    if not name.startswith("{{"):  # Such a name could be any file here.
        yield from _matching(name, folder)


def _matching(name: str, folder: Path) -> list[Path]:
    pattern = _EXPRESSION.sub("*", name.replace("[", "[[]"))
    return [folder / each for each in sorted(glob.glob(pattern, root_dir=folder))]


def _configured_paths(working: Path, option: str, separator: str) -> list[Path]:
    """Those of an option under [defaults] in this folder's ansible.cfg."""
    settings = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";",))
    with suppress(OSError, ValueError, configparser.Error):
        settings.read_string(tidy(decode((working / "ansible.cfg").read_bytes())))
    given = settings.get("defaults", option, fallback="").strip("\"'").split(separator)
    return [working / each.strip() for each in given if each.strip()]

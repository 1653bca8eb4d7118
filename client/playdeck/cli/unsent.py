"""Warning of local files that a run would use in a terminal, and that are not being sent."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from playdeck.cli.following import printable
from playdeck.cli.needed_files import configured_paths, needed_files
from playdeck.cli.tree.local_tree import LocalTree
from playdeck.client import Client
from playdeck.errors import Refused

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
        inventories = [*filter(Path.exists, configured_paths(tree.working, "inventory", ","))]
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
    names = [os.path.relpath(each) for each in paths]
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _warn(text: str) -> None:
    click.echo(printable(f"warning: {text}"), err=True)

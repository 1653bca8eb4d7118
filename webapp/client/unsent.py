"""Warning of local files that a run would use in a terminal, and that are not being sent."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from webapp.client.following import printable
from webapp.client.needed_files import needed_files
from webapp.client.tree.local_tree import LocalTree

_MOST_NAMED = 8


def warn_of_lone_playbook(playbook: str) -> None:
    if needed := needed_files(Path(playbook), Path.cwd()):
        folder = os.path.commonpath([os.path.abspath(playbook), *needed])
        _warn(
            f"only {playbook} is sent, and not {_some(needed)}. The run uses the server's files "
            f"in their place, if it has any. To send yours, add --tree {os.path.relpath(folder)}"
        )


def warn_of_gaps(tree: LocalTree, playbook: str | None, inventories: list[str]) -> None:
    """Both are paths from the tree's working folder."""
    needed = needed_files(tree.working / playbook, tree.working) if playbook else []
    for inventory in (tree.working / each for each in inventories):
        beside = [inventory.parent / "group_vars", inventory.parent / "host_vars"]
        needed += [inventory] if inventory.is_dir() else filter(Path.is_dir, beside)
    if left_out := dict.fromkeys(path for each in needed for path in tree.left_out_of(each)):
        _warn(f"not sent, as ignored by git or outside the tree: {_some(left_out)}")


def _some(paths: Iterable[Path]) -> str:
    names = [os.path.relpath(each) for each in paths]
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _warn(text: str) -> None:
    click.echo(printable(f"warning: {text}"), err=True)

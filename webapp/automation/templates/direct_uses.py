"""The saved things that a template itself names.

What those need in turn is theirs to hold, since it changes without the template being saved.
"""

from collections.abc import Iterator
from typing import Any

from webapp.resources.projects.folders import DEFAULT


def named_in(run: dict[str, Any]) -> set[str]:
    """Their paths. A host's variable that is called `credential` may add one too many."""
    places = {name: run.get(name) for name in ("credential", "inventory")}
    paths = {f"credentials/{name}" for name in _credentials(places)}
    if isinstance(inventory := run.get("inventory"), str):
        paths.add(f"inventories/{inventory}")
    if project := run.get("project", DEFAULT if "playbook" in run else None):
        paths.add(f"projects/{project}")
    return paths


def _credentials(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        choice = value.get("credential")
        listed = choice if isinstance(choice, list) else [choice]
        yield from (each for each in listed if isinstance(each, str))
    for each in value.values() if isinstance(value, dict) else value:
        if isinstance(each, dict | list):
            yield from _credentials(each)

"""The saved things that a template itself names.

What those need in turn is theirs to hold, since it changes without the template being saved.
"""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from webapp.automation.templates.models import Template, inventory_paths
from webapp.core.named.models import Use
from webapp.core.storage.database import db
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


def drop_indirect_uses() -> None:
    """Earlier releases also stored what a template's inventory and project used."""
    for name, shown in db.session.execute(sa.select(Template.name, Template.shown)).all():
        if "run" not in shown:
            continue
        direct = named_in(shown["run"]).union(inventory_paths(shown))
        mine = Use.user == f"templates/{name}"
        if indirect := set(db.session.scalars(sa.select(Use.used).where(mine))) - direct:
            db.session.execute(sa.delete(Use).where(mine, Use.used.in_(indirect)))
    db.session.commit()


def _credentials(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        choice = value.get("credential")
        listed = choice if isinstance(choice, list) else [choice]
        yield from (each for each in listed if isinstance(each, str))
    for each in value.values() if isinstance(value, dict) else value:
        if isinstance(each, dict | list):
            yield from _credentials(each)

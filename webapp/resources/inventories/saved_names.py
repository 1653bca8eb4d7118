"""A list in `inventory` is a list of hosts, though it may read like one of saved inventories."""

import sqlalchemy as sa

from webapp.core.problems import Invalid
from webapp.core.storage.database import db
from webapp.resources.inventories.models import Inventory
from webapp.resources.inventories.schema import InlineHosts

_MOST_NAMES = 100


def check_for_saved_names(hosts: InlineHosts | None, own_name: str = "") -> list[str]:
    """Refuse a list of nothing else. For one that has some, return a line for the run's log."""
    if not isinstance(hosts, list) or len(hosts) > _MOST_NAMES:
        return []
    names = [each.strip() for each in hosts if isinstance(each, str)]
    others = sa.select(Inventory.name).where(Inventory.name.in_(names), Inventory.name != own_name)
    if not names or not (saved := sorted(db.session.scalars(others))):
        return []
    if len(names) == len(hosts) and set(names) == set(saved):
        raise Invalid(
            "inventory",
            f"A list here is a list of hosts, but saved inventories are named {', '.join(saved)}. "
            "Give one saved inventory's name as text, or several files of a project. For a host "
            f'of such a name, write {{"hostname": "{saved[0]}"}}.',
        )
    return [
        f"{name} is taken as a host's name, not as the saved inventory: a list in `inventory` is "
        "a list of hosts."
        for name in saved
    ]

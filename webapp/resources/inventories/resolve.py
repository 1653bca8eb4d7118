"""Turning an inventory, saved or given in place, into what a worker needs."""

from dataclasses import replace

from webapp.core.problems import Invalid
from webapp.resources.inventories.building import ResolvedInventory, from_hosts, from_saved
from webapp.resources.inventories.saved_names import check_for_saved_names
from webapp.resources.inventories.schema import InlineHosts
from webapp.resources.inventories.store import inventories


def resolve(inventory: str | InlineHosts | None, text: str | None) -> ResolvedInventory:
    if isinstance(inventory, str):
        saved = inventories.body_of(inventory, "inventory")
        try:
            resolved = from_saved(saved)
        except Invalid as problem:
            raise Invalid("inventory", f"Inventory {inventory}: {problem.detail}") from None
        resolved.uses.append(inventories.path(inventory))
        return resolved
    notes = check_for_saved_names(inventory)
    return replace(from_hosts(inventory, text), notes=notes)

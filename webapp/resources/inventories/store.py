"""The saved inventories."""

from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.web.permissions import Actor
from webapp.resources.inventories.building import from_saved
from webapp.resources.inventories.models import Inventory
from webapp.resources.inventories.saved_names import check_for_saved_names
from webapp.resources.inventories.schema import InventoryIn, map_inventory


def _check(name: str, given: InventoryIn, _by: Actor) -> CheckResult:
    check_for_saved_names(given.inventory, name)
    return CheckResult(uses=from_saved(given).uses)


inventories = NamedThingStore(
    "inventories", "inventory", Inventory, InventoryIn, map_inventory, _check
)

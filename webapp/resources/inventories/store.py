"""The saved inventories."""

from functools import partial

from webapp.accounts.environments.store import use_environment
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.web.permissions import Actor
from webapp.resources.inventories.building import from_saved
from webapp.resources.inventories.models import Inventory
from webapp.resources.inventories.saved_names import check_for_saved_names
from webapp.resources.inventories.schema import InventoryIn, map_inventory
from webapp.resources.inventories.text import refuse_slips, typed_value_warnings
from webapp.resources.inventories.trial import ask_ansible
from webapp.resources.projects.missing import warn_of_missing


def _check(name: str, given: InventoryIn, _by: Actor) -> CheckResult:
    check_for_saved_names(given.inventory, name)
    resolved = from_saved(given)
    uses = [*resolved.uses, *use_environment(given.environment)]
    if given.project:
        warnings = warn_of_missing(given.project, "inventory", resolved.paths)
        return CheckResult(uses=uses, warnings=warnings)
    refuse_slips(text := given.inventory_text or "")
    return CheckResult(
        uses=uses,
        warnings=typed_value_warnings(text),
        trial=partial(ask_ansible, resolved, "inventory_text" if text else "inventory"),
    )


inventories = NamedThingStore(
    "inventories", "inventory", Inventory, InventoryIn, map_inventory, _check
)

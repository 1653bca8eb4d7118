"""Turning an inventory, saved or given in place, into what a worker needs."""

import json
from dataclasses import dataclass, field
from typing import Any

from webapp.credentials.resolve import Access
from webapp.credentials.resolve import resolve as resolve_credential
from webapp.inventories.in_place import InPlace
from webapp.inventories.models import Inventory
from webapp.inventories.schema import HostsInPlace, InventoryIn, map_inventory
from webapp.inventories.text import check_text, is_yaml
from webapp.named.shelf import Checked, Shelf
from webapp.problems import Invalid
from webapp.projects.resolve import OpenProject, check_path, open_project, projects
from webapp.reading import secrets
from webapp.web.permissions import Actor


@dataclass
class Fleet:
    files: dict[str, str] = field(default_factory=dict)
    """Inventory files, by path under a run's directory."""
    default_access: Access = field(default_factory=Access)
    host_access: dict[str, Access] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    """The passwords inside `files`."""
    uses: list[str] = field(default_factory=list)
    project: OpenProject | None = None
    path: str = ""
    """Where the inventory is in `project`."""


def resolve(inventory: str | HostsInPlace | None, text: str | None) -> Fleet:
    if isinstance(inventory, str):
        saved = inventories.body_of(inventory, "inventory")
        try:
            fleet = _from_saved(saved)
        except Invalid as problem:
            raise Invalid("inventory", f"Inventory {inventory}: {problem.detail}") from None
        fleet.uses.append(inventories.path(inventory))
        return fleet
    if text is not None:
        check_text(text)
        name = "inventories/hosts.yml" if is_yaml(text) else "inventories/hosts.ini"
        return Fleet({name: text}, secrets=_passwords({"inventory_text": text}))
    if inventory is None:
        return Fleet()
    hosts = InPlace(inventory, "inventory")
    return Fleet(
        {"inventories/hosts.json": json.dumps(hosts.groups, ensure_ascii=False)},
        host_access=hosts.access,
        secrets=_passwords({"inventory": hosts.groups}),
        uses=[each for access in hosts.access.values() for each in access.uses],
    )


def _from_saved(saved: InventoryIn) -> Fleet:
    if saved.project and saved.path:
        project = open_project(saved.project)
        check_path(project.source, saved.path, "path", "inventory")
        fleet = Fleet(project=project, path=saved.path, uses=[projects.path(saved.project)])
    else:
        fleet = resolve(saved.inventory, saved.inventory_text)
    fleet.default_access = resolve_credential(saved.credential, "credential")
    fleet.uses += fleet.default_access.uses
    return fleet


def _passwords(body: dict[str, Any]) -> list[str]:
    return secrets.texts_of(list(secrets.find(map_inventory, body).values()))


def _check(_name: str, given: InventoryIn, _by: Actor) -> Checked:
    return Checked(uses=_from_saved(given).uses)


inventories = Shelf("inventories", "inventory", Inventory, InventoryIn, map_inventory, _check)

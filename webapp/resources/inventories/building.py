"""Turning an inventory's hosts or text into the files and logins that a worker needs."""

import json
from dataclasses import dataclass, field
from typing import Any

from playdeck.formats.vaulted import is_vaulted
from webapp.core.problems import Invalid
from webapp.core.reading import secrets
from webapp.core.reading.fields import join, words
from webapp.core.reading.parse_cache import remembered
from webapp.core.storage.off_loop import grows_with_input
from webapp.resources.credentials.opening import ResolvedCredential
from webapp.resources.credentials.resolve import resolve as resolve_credential
from webapp.resources.credentials.schema import CredentialIn
from webapp.resources.inventories.inline_hosts import HostLogin, InlineHostsReader
from webapp.resources.inventories.schema import InlineHosts, InventoryIn, map_inventory
from webapp.resources.inventories.text import check_text, is_yaml, plugin_of
from webapp.resources.projects.resolve import ResolvedProject, check_path, resolve_project
from webapp.resources.projects.store import projects


@dataclass
class ResolvedInventory:
    files: dict[str, str] = field(default_factory=dict)
    """Inventory files, by path under a run's directory."""
    default_access: ResolvedCredential = field(default_factory=ResolvedCredential)
    host_access: dict[str, ResolvedCredential] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    """The passwords inside `files`."""
    uses: list[str] = field(default_factory=list)
    project: ResolvedProject | None = None
    paths: list[str] = field(default_factory=list)
    """Where the inventory is in `project`."""
    notes: list[str] = field(default_factory=list)
    """Lines for a run's log."""


@grows_with_input
def from_hosts(inventory: InlineHosts | None, text: str | None) -> ResolvedInventory:
    if text is not None:
        return _from_text(text, "hosts")
    if inventory is None:
        return ResolvedInventory()
    as_json, passwords, logins = _read_hosts(inventory)
    access = _open_logins(logins)
    return ResolvedInventory(
        {"inventories/hosts.json": as_json},
        host_access=access,
        secrets=passwords,
        uses=list({each for of_host in access.values() for each in of_host.uses}),
    )


def from_saved(saved: InventoryIn) -> ResolvedInventory:
    if saved.project and saved.path:
        project = resolve_project(saved.project)
        paths = words(saved.path)
        for path in paths:
            check_path(project.source, path, "path", "inventory")
        inventory = ResolvedInventory(
            project=project, paths=paths, uses=[projects.path(saved.project)]
        )
    else:
        inventory = from_hosts(saved.inventory, saved.inventory_text)
    for index, text in enumerate(saved.more_texts):
        try:
            more = _from_text(text, f"hosts-{index + 2}")
        except Invalid as problem:
            raise Invalid(f"more_texts.{index}", problem.errors[0].message) from None
        inventory.files |= more.files
        inventory.secrets = inventory.secrets + more.secrets
    inventory.default_access = resolve_credential(saved.credential, "credential")
    inventory.uses += inventory.default_access.uses
    return inventory


@grows_with_input
def _from_text(text: str, name: str) -> ResolvedInventory:
    if is_vaulted(text):
        # With no extension, Ansible tries it both as YAML and as INI.
        return ResolvedInventory({f"inventories/{name}": text})
    check_text(text)
    if plugin := plugin_of(text):
        name += f".{plugin.rpartition('.')[2]}"  # Most plugins read only a file of their name.
    name += ".yml" if is_yaml(text) else ".ini"
    passwords = _passwords({"inventory_text": text})
    return ResolvedInventory({f"inventories/{name}": text}, secrets=passwords)


@remembered
def _read_hosts(inventory: InlineHosts) -> tuple[str, list[str], list[HostLogin]]:
    hosts = InlineHostsReader(inventory, "inventory")
    as_json = json.dumps(hosts.groups, ensure_ascii=False)
    return as_json, _passwords({"inventory": hosts.groups}), hosts.logins


def _open_logins(logins: list[HostLogin]) -> dict[str, ResolvedCredential]:
    access: dict[str, ResolvedCredential] = {}
    saved: dict[str, ResolvedCredential] = {}
    for host, place, credential, own in logins:
        owner = f"Host {host}"
        access[host] = (
            access.get(host, ResolvedCredential())
            | resolve_credential(credential, join(place, "credential"), owner, saved)
            | resolve_credential(CredentialIn(**own), place, owner)
        )
        if access[host].variables or access[host].files:
            raise Invalid(
                join(place, "credential"),
                f"{owner}: a credential's `vars` and `files` hold for a whole run. "
                "Give it to the inventory or to the run.",
            )
    return access


def _passwords(body: dict[str, Any]) -> list[str]:
    return secrets.texts_of(list(secrets.find(map_inventory, body).values()))

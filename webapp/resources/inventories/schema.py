"""The ways to give an inventory, and which parts of each are secret."""

from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from playdeck.formats.text import tidy
from webapp.core.named.schema import ThingIn
from webapp.core.problems import Invalid
from webapp.core.reading.documents import parse_json
from webapp.core.reading.fields import UP_TO_A_MILLION, Data, FileText, Line, Paths, Schema
from webapp.core.reading.passwords import map_passwords, map_passwords_in_text
from webapp.core.reading.secrets import Change, Place
from webapp.resources.credentials.schema import SECRET_FIELDS, CredentialChoice, map_credential
from webapp.resources.inventories.text import is_yaml

InlineHosts = Data | Annotated[list[str | Data], UP_TO_A_MILLION]


class WithInventory(Schema):
    """The fields that a run request and a saved inventory share."""

    inventory_text: FileText | None = Field(
        None, description="The text of an INI, YAML or JSON inventory file."
    )
    credential: CredentialChoice | None = None

    @model_validator(mode="before")
    @classmethod
    def _take_json_file_as_data(cls, given: Any) -> Any:
        """An uploaded JSON file may hold inline hosts, a form that Ansible itself cannot read."""
        text = given.get("inventory_text") if isinstance(given, dict) else None
        if isinstance(text, str) and given.get("inventory") is None:
            with suppress(ValueError):
                if _has_host_lists(document := parse_json(tidy(text))):
                    return given | {"inventory": document, "inventory_text": None}
        return given


class InventoryIn(WithInventory, ThingIn):
    uploads: ClassVar[dict[str, str]] = {"inventory": "inventory_text"}

    environment: Line | None = Field(None, description="Runs that use it are in this environment.")
    inventory: InlineHosts | None = None
    project: Line | None = Field(None, description="The project that holds `path`.")
    path: Paths | None = Field(
        None,
        description="A file, a folder, a script or a plugin's config in the project, or several.",
    )
    more_texts: Annotated[list[FileText], Field(max_length=20)] = Field(
        [], description="The texts of further inventory files, as with `-i` given several times."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.path and not self.project:
            raise Invalid("project", "Say which project holds this path.")
        if self.project and not self.path:
            raise Invalid("path", "Say where in the project the inventory is, such as `hosts.ini`.")
        if [self.inventory, self.inventory_text, self.project].count(None) != 2:
            raise ValueError(
                "Give exactly one of `inventory`, `inventory_text` and `project` with `path`."
            )
        return self


def map_inventory(body: dict[str, Any], change: Change, place: Place = ()) -> dict[str, Any]:
    """The mapper for the fields `inventory`, `inventory_text` and `credential` of a body."""
    mapped = dict(body)
    if text := body.get("inventory_text"):
        mapped["inventory_text"] = _map_text(text, change, (*place, "inventory_text"))
    if texts := body.get("more_texts"):
        mapped["more_texts"] = [
            _map_text(each, change, (*place, "more_texts", str(index)))
            for index, each in enumerate(texts)
        ]
    if isinstance(hosts := body.get("inventory"), list):
        mapped["inventory"] = _map_hosts(hosts, change, (*place, "inventory"))
    elif isinstance(hosts, dict):
        mapped["inventory"] = _map_groups(hosts, change, (*place, "inventory"))
    if "credential" in body:
        mapped["credential"] = map_credential(body["credential"], change, (*place, "credential"))
    return mapped


def _map_text(text: str, change: Change, place: Place) -> str:
    in_yaml = is_yaml(text)
    return map_passwords_in_text(text, change, place, in_yaml, not in_yaml)


def _map_groups(groups: dict[str, Any], change: Change, place: Place) -> dict[str, Any]:
    mapped = {}
    for name, group in groups.items():
        if not isinstance(group, dict):
            mapped[name] = _map_hosts(group, change, (*place, name, "hosts"))
            continue
        mapped[name] = dict(group)
        for part, value in group.items():
            where = (*place, name, part)
            if part in ("hosts", "hostvars"):
                mapped[name][part] = _map_hosts(value, change, where)
            elif part == "children" and isinstance(value, dict):
                mapped[name][part] = _map_groups(value, change, where)
            elif part == "vars":
                # Only variables here, but one that is named like a secret probably is one.
                mapped[name][part] = _map_host(value, change, where)
            else:
                mapped[name][part] = map_passwords(value, change, where)
    return mapped


def _map_hosts(hosts: Any, change: Change, place: Place) -> Any:
    """A host's place is its name, so its secrets are kept when the list is reordered."""
    if isinstance(hosts, dict):
        return {name: _map_host(each, change, (*place, name)) for name, each in hosts.items()}
    if isinstance(hosts, list):
        return [
            _map_host(each, change, (*place, str(each.get("hostname"))))
            if isinstance(each, dict)
            else each
            for each in hosts
        ]
    return hosts


def _map_host(host: Any, change: Change, place: Place) -> Any:
    if not isinstance(host, dict):
        return host
    mapped = {}
    for key, value in host.items():
        if key in SECRET_FIELDS and value not in (None, ""):
            mapped[key] = change((*place, key), value)
        elif key == "credential":
            mapped[key] = map_credential(value, change, (*place, key))
        else:
            mapped |= map_passwords({key: value}, change, place)
    return mapped


def _has_host_lists(document: Any) -> bool:
    if not isinstance(document, dict):
        return isinstance(document, list)
    return any(
        isinstance(group, list)
        or (isinstance(group, dict) and list in map(type, map(group.get, ("hosts", "children"))))
        for group in document.values()
    )

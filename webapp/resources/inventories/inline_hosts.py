"""Turning hosts given in place into Ansible's own inventory form and a login for each."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field, field_validator

from webapp.common.ansible_names import PASSWORD_VARIABLES
from webapp.core.problems import Invalid, suggestion
from webapp.core.reading.documents import as_data
from webapp.core.reading.fields import Line, Schema, join, validate
from webapp.core.reading.passwords import is_reference
from webapp.resources.credentials.schema import (
    SECRET_FIELDS,
    CredentialChoice,
    LongSecret,
    Password,
    Word,
)
from webapp.resources.inventories.text import check_host_count

DEFAULT_GROUP = "default_group"

_GROUP_PARTS = ("hosts", "vars", "children")
_LOGIN_FIELDS = {"username", *SECRET_FIELDS}
_HOST_NAME = re.compile(r"[^\s,{}\x00-\x1f-][^\s,{}\x00-\x1f]{0,254}")
_NOT_ONE_NAME = re.compile(r".*\[.*|[^:]+:\d+")


def _trimmed(value: Any) -> Any:
    """Spreadsheets leave spaces around a cell, and an empty cell for no value."""
    return (value.strip() or None) if isinstance(value, str) else value


_Trim = BeforeValidator(_trimmed)


class HostIn(Schema):
    """Any other key is a host variable."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    hostname: Annotated[Line, _Trim]
    ip: Annotated[Annotated[Line, Field(pattern=r"^[^\s-]\S*$")] | None, _Trim] = None
    port: Annotated[Annotated[int, Field(ge=1, le=65535)] | None, _Trim] = None
    username: Annotated[Word | None, _Trim] = None
    password: Password | None = None
    ssh_key: LongSecret | None = None
    passphrase: Password | None = None
    ssh_certificate: LongSecret | None = None
    become_password: Password | None = None
    credential: CredentialChoice | None = None

    @field_validator(*SECRET_FIELDS, mode="before")
    @classmethod
    def _refuse_reference(cls, given: Any) -> Any:
        if isinstance(given, dict) and "lookup" in given:
            raise ValueError("A secret from a store goes in the host's `credential`.")
        return given


class HostLogin(NamedTuple):
    host: str
    field: str
    credential: CredentialChoice | None
    own: dict[str, Any]
    """Those of a credential's fields that the host itself has."""


class InlineHostsReader:
    def __init__(self, given: dict[str, Any] | list[Any], field: str) -> None:
        self.logins: list[HostLogin] = []
        self._names: set[str] = set()
        self._host_variables: dict[str, Any] = {}
        if isinstance(given, list):
            self.groups = {DEFAULT_GROUP: {"hosts": self._hosts(given, field)}}
        else:
            groups = dict(given)
            # The output of `ansible-inventory --list` keeps host variables apart.
            meta = _object(groups.pop("_meta", None), join(field, "_meta"))
            self._host_variables = _object(meta.get("hostvars"), join(field, "_meta.hostvars"))
            self.groups = self._groups(groups, field)
        if not self._names:
            raise Invalid(field, "The inventory has no hosts.")
        check_host_count(self._names, field)

    def _groups(self, groups: dict[str, Any], field: str) -> dict[str, Any]:
        return {
            _name(name, field, "group"): self._group(group, join(field, name))
            for name, group in groups.items()
        }

    def _group(self, group: Any, field: str) -> dict[str, Any]:
        if isinstance(group, list):
            return {"hosts": self._hosts(group, field)}
        group = _object(group, field)
        for part in group.keys() - _GROUP_PARTS:
            message = "A group has only `hosts`, `vars` and `children`."
            raise Invalid(join(field, part), message + suggestion(part, _GROUP_PARTS))
        if "PRIVATE KEY" in str(_object(group.get("vars"), join(field, "vars")).get("ssh_key")):
            message = "A group has no login. Give the key to each host, or in `credential`."
            raise Invalid(join(field, "vars.ssh_key"), message)
        children = group.get("children")
        if isinstance(children, list):
            children = {_name(each, join(field, "children"), "group"): None for each in children}
        return {
            "hosts": self._hosts(group.get("hosts"), join(field, "hosts")),
            "vars": _variables(_object(group.get("vars"), join(field, "vars"))),
            "children": self._groups(
                _object(children, join(field, "children")), join(field, "children")
            ),
        }

    def _hosts(self, hosts: Any, field: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if isinstance(hosts, list):
            for index, entry in enumerate(hosts):
                name, variables = self._host(entry, join(field, index))
                found[name] = found.get(name, {}) | variables
        elif hosts is None or isinstance(hosts, dict):
            for name, variables in (hosts or {}).items():
                found[_name(name, field, "host")] = _variables(
                    _object(variables, join(field, name))
                )
        else:
            raise Invalid(field, "Give a list of hosts, or an object of them by name.")
        self._names.update(found)
        return {
            name: _variables(_object(self._host_variables.get(name), field)) | variables
            for name, variables in found.items()
        }

    def _host(self, entry: Any, field: str) -> tuple[str, dict[str, Any]]:
        if isinstance(entry, str):
            return _name(entry, field, "host"), {}
        host = validate(HostIn, entry, field)
        name = _name(host.hostname, join(field, "hostname"), "host")
        variables = _variables(host.model_extra or {})
        if host.ip:
            variables["ansible_host"] = as_data(host.ip)
        if host.port:
            variables["ansible_port"] = host.port
        login = host.model_dump(include=_LOGIN_FIELDS, exclude_none=True)
        if login or host.credential:
            if _NOT_ONE_NAME.fullmatch(name):
                message = "A host with its own login needs a plain name: no range, and no `:port`."
                raise Invalid(join(field, "hostname"), message)
            self.logins.append(HostLogin(name, field, host.credential, login))
        return name, variables


def _name(name: Any, field: str, kind: str) -> str:
    if not isinstance(name, str) or not _HOST_NAME.fullmatch(name.strip()):
        message = "a name has no spaces, commas or braces, and does not start with -"
        raise Invalid(field, f"{str(name)[:100]!r} cannot name a {kind}: {message}.")
    return name.strip()


def _object(value: Any, field: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise Invalid(field, "Give an object here.")
    return value or {}


def _variables(given: dict[str, Any]) -> dict[str, Any]:
    """Variables are templated as usual, but a `{{` inside a password is part of the password."""
    return {
        name: as_data(value) if name in PASSWORD_VARIABLES and not is_reference(value) else value
        for name, value in given.items()
        if value is not None
    }

"""The host keys that runs have learned."""

import re
from typing import NamedTuple

from webapp.accounts.standings import sees_every_environment
from webapp.common.private_keys import fingerprint
from webapp.core import audit
from webapp.core.problems import NotFound
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission

_WITH_PORT = re.compile(r"\[(.+)\]:(\d+)")
_ENTRY = re.compile(r"([^#@\s]\S*)\s+(\S+ [A-Za-z0-9+/]+={0,2})(?:\s.*)?")


class HostKey(NamedTuple):
    address: str
    type: str
    fingerprint: str


def list_host_keys() -> list[HostKey]:
    return sorted({key for line in _lines() for key in _keys(line)})


def forget_host(address: str, by: Actor) -> None:
    """Forget a host's keys, so that the next run learns the one that it offers."""
    address = _plain(address).removesuffix(":22")
    lines = _lines()
    kept = [line for line in lines if all(key.address != address for key in _keys(line))]
    if kept == lines:
        raise NotFound(
            f"The server knows no key for {address}. An address is HOST, or HOST:PORT for another "
            "port than 22. A node keeps its keys itself."
        )
    audit.record(by, audit.Action.DELETE, f"known-hosts/{address}")
    db.session.commit()
    # In place: a sandboxed run has this very file mounted.
    with settings().paths.known_hosts.open("r+") as file:
        file.writelines(f"{line}\n" for line in kept)
        file.truncate()


def _lines() -> list[str]:
    return settings().paths.known_hosts.read_text(errors="replace").splitlines()


def _keys(line: str) -> list[HostKey]:
    entry = _ENTRY.fullmatch(line)
    if entry is None or len(entry[2].split()[1]) % 4:
        return []
    key_type = entry[2].split()[0]
    return [HostKey(_plain(each), key_type, fingerprint(entry[2])) for each in entry[1].split(",")]


def _plain(address: str) -> str:
    return _WITH_PORT.sub(r"\1:\2", address.lower())


def host_keys_for(reader: Actor) -> list[HostKey]:
    """All environments share the file, so it is shown only to whoever sees them all."""
    may_read = reader.can(Permission.EDIT_THINGS) and sees_every_environment(reader)
    return list_host_keys() if may_read else []

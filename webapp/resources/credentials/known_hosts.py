"""The host keys that runs have learned. Each environment has its own."""

import re
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from webapp.accounts.environments.models import Environment
from webapp.accounts.environments.store import environments
from webapp.accounts.standings import sees_every_environment
from webapp.common.private_keys import fingerprint
from webapp.core import audit
from webapp.core.host_key_files import file_of, inherited_file, prepare_file
from webapp.core.problems import Forbidden, NotFound
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission

_WITH_PORT = re.compile(r"\[(.+)\]:(\d+)")
_ENTRY = re.compile(r"([^#@\s]\S*)\s+(\S+ [A-Za-z0-9+/]+={0,2})(?:\s.*)?")


class HostKey(NamedTuple):
    address: str
    type: str
    fingerprint: str
    environment: str = ""


def host_keys_for(reader: Actor) -> list[HostKey]:
    """Keys from before the environments may be of any host, so they are for whoever sees all."""
    paths, sees_all = settings().paths, sees_every_environment(reader)
    hidden = set() if sees_all else set(_lines(inherited_file(paths)))
    places = [""] if inherited_file(paths).exists() or sees_all else []
    places += db.session.scalars(sa.select(Environment.name))
    return sorted(
        {
            key._replace(environment=place)
            for place in places
            if reader.can(Permission.EDIT_THINGS, place)
            for line in set(_lines(file_of(paths, place))) - hidden
            for key in _keys(line)
        }
    )


def forget_host(address: str, environment: str | None, by: Actor) -> None:
    """So that the next run learns the key that the host offers. With no environment, in all."""
    address, paths = _plain(address.strip()).removesuffix(":22"), settings().paths
    if environment:
        by.require(Permission.EDIT_THINGS, environments.get(environment).name)
        files = [prepare_file(paths, environment)]
    elif by.is_admin:
        files = [paths.known_hosts, *paths.host_keys_of_environments.glob("[!.]*")]
    else:
        raise Forbidden("Only an admin forgets a key everywhere. Name your `environment`.")
    if not (files := [each for each in files if _without(address, each) != _lines(each)]):
        raise NotFound(
            f"The server knows no key for {address or 'an empty address'}. An address is HOST, or "
            "HOST:PORT for another port than 22. A node keeps its keys itself."
        )
    audit.record(by, audit.Action.DELETE, f"known-hosts/{address}", environment=environment)
    db.session.commit()
    for path in files:
        kept = _without(address, path)
        # In place: a sandboxed run has this very file mounted.
        with path.open("r+") as file:
            file.writelines(f"{line}\n" for line in kept)
            file.truncate()


def _without(address: str, file: Path) -> list[str]:
    return [line for line in _lines(file) if all(key.address != address for key in _keys(line))]


def _lines(file: Path) -> list[str]:
    return file.read_text(errors="replace").splitlines() if file.exists() else []


def _keys(line: str) -> list[HostKey]:
    entry = _ENTRY.fullmatch(line)
    if entry is None or len(entry[2].split()[1]) % 4:
        return []
    key_type = entry[2].split()[0]
    return [HostKey(_plain(each), key_type, fingerprint(entry[2])) for each in entry[1].split(",")]


def _plain(address: str) -> str:
    return _WITH_PORT.sub(r"\1:\2", address.lower())

"""The `known_hosts` files of one machine: one for each environment, and one for all else."""

import hashlib
from pathlib import Path

from webapp.core.instance import Instance, write_private

_LONGEST_NAME = 240


def file_of(instance: Instance, environment: str | None) -> Path:
    if not environment:
        return instance.known_hosts
    is_too_long = len(name := environment.encode()) > _LONGEST_NAME
    file_name = hashlib.sha256(name).hexdigest() if is_too_long else environment
    return instance.host_keys_of_environments / file_name


def inherited_file(instance: Instance) -> Path:
    """The keys that were known before runs were kept apart. Each environment starts with them."""
    return instance.host_keys_of_environments / "(inherited)"


def prepare_file(instance: Instance, environment: str | None) -> Path:
    """Call it before any run that is in an environment or in the sandbox.

    The first call copies the common file, which from then on any editor's run can write to.
    """
    instance.host_keys_of_environments.mkdir(mode=0o700, exist_ok=True)
    inherited, own = inherited_file(instance), file_of(instance, environment)
    for source, copy in ((instance.known_hosts, inherited), (inherited, own)):
        if not copy.exists():
            write_private(copy, source.read_bytes() if source.exists() else b"")
    return own

"""Writing a job's files, with secret ones vaulted, and masking what a user's vault opens to."""

import json
import os
import re
import secrets
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from typing import Any

import yaml
from ansible import constants
from ansible.parsing.vault import VaultLib, VaultSecret, is_encrypted

from webapp.common.masking import Reach, reach_of
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.inside import found_secrets
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, assign

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPED = tuple(f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float"))
_NO_VALUE = ("!vault", "!vault-encrypted", "tag:yaml.org,2002:null")
_ASSIGNED = re.compile(r"""=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|(\S+))""")
_OWN_VAULT_ID = "playdeck"


def write_files(job: Job, directory: RunDir) -> list[str]:
    """Return the options that give Ansible the vault passwords, each through a pipe."""
    own_password = secrets.token_hex(32)
    passwords = list(job.vault_passwords.items())
    install(own_password.encode())
    if passwords:
        _stand_in_for_missing_files(job.vault_passwords)
    vaulted = False
    for name, text in job.files.items():
        content = text.encode(errors="replace")
        if name in job.secret_files and not is_encrypted(text.lstrip()):
            secret = VaultSecret(own_password.encode())
            content = VaultLib().encrypt(content, secret, vault_id=_OWN_VAULT_ID)
            vaulted = True
        path = directory.path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    if vaulted:
        passwords.append((_OWN_VAULT_ID, own_password))
        _read_own_files_as_plain()
    return [f"--vault-id={vault_id}@{_pipe_with(password)}" for vault_id, password in passwords]


def _stand_in_for_missing_files(given: Container[str]) -> None:
    """ansible.cfg names password files that are kept out of git, and Ansible warns of each."""

    def is_needed(identity: str) -> bool:
        vault_id, _, source = identity.rpartition("@")
        if source.startswith("prompt"):
            return (vault_id or "default") not in given
        is_given = not vault_id or vault_id in given
        return not is_given or os.path.exists(os.path.expanduser(os.path.expandvars(source)))

    file = constants.DEFAULT_VAULT_PASSWORD_FILE
    assign(Change.VAULT_PASSWORD_FILE, file if file and os.path.exists(file) else None)
    identities = constants.DEFAULT_VAULT_IDENTITY_LIST
    assign(Change.VAULT_IDENTITIES, [each for each in identities if is_needed(each)])


def _read_own_files_as_plain() -> None:
    """From 2.22 on, Ansible masks every value of a vaulted file, and ours hold whole playbooks."""

    @around(Change.OWN_FILES_ARE_PLAIN)
    def decrypt(original: Any, loader: Any, data: bytes) -> tuple[bytes, bool]:
        content, is_plain = original(loader, data)
        header = data[:100].partition(b"\n")[0]
        return content, is_plain or header.endswith(f";{_OWN_VAULT_ID}".encode())


def _pipe_with(password: str) -> str:
    reader, writer = os.pipe()
    os.write(writer, password.encode())
    os.close(writer)
    return f"/dev/fd/{reader}"


def install(own_password: bytes) -> None:
    """`own_password` opens the files that playdeck has vaulted, whose secrets it knows already."""

    @around(Change.VAULT_CONTENT)
    def decrypt(original: Any, *arguments: Any, **keywords: Any) -> Any:
        content, _, secret = opened = original(*arguments, **keywords)
        if secret.bytes != own_password:
            found_secrets.add(_secrets_in(bytes(content)))
        return opened

    @around(Change.ANSIBLES_OWN_MASKING)
    def register(original: Any, masker: Any, secrets: Iterable[str]) -> None:
        found_secrets.add(secrets := list(secrets))
        original(masker, [each for each in secrets if reach_of(each) is Reach.ANYWHERE])


def _secrets_in(content: bytes) -> Iterator[str]:
    """Nothing says whether this is a file of variables, some other file, or one inline value."""
    text = content.decode(json.detect_encoding(content), "replace")
    if "\0" in text:  # A binary file, which Ansible never prints as it is.
        return
    try:
        document = yaml.compose(text, _LOADER)
    except (yaml.YAMLError, RecursionError):
        document = None
    is_data = isinstance(document, yaml.CollectionNode)
    if is_data:
        yield from _values(document, set())
    if not is_data or "\n" not in text.strip():
        yield text  # The masker also hides each of its lines.
    if not is_data:
        yield from _assigned_in(text)


def _assigned_in(text: str) -> Iterator[str]:
    """The values of `name=value` and `name: value`, as INI and .env files have them."""
    for line in text.splitlines():
        yield from (line.partition(sign)[2].strip() for sign in ("=", ": "))
        yield from (value for found in _ASSIGNED.findall(line) for value in found)


def _values(node: Any, seen: set[int]) -> Iterator[str]:
    if id(node) in seen:  # An alias.
        return
    seen.add(id(node))
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from _assigned_in(str(key.value))  # Such a file may also read as YAML.
            yield from _values(value, seen)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _values(item, seen)
    elif node.tag not in _NO_VALUE:
        yield node.value
        if node.tag in _TYPED:  # `yes` is printed as True, and `0x10` as 16.
            with suppress(ValueError, LookupError):
                yield str(yaml.constructor.SafeConstructor().construct_object(node))

"""Writing a job's files. One that holds a secret is vaulted under a password only we know."""

import os
import secrets
from collections.abc import Container
from typing import Any

from ansible import constants
from ansible.parsing.vault import VaultLib, VaultSecret, is_encrypted

from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.inside import decrypted
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, assign

_OWN_VAULT_ID = "playdeck"


def write_files(job: Job, directory: RunDir) -> list[str]:
    """Return the options that give Ansible the vault passwords, each through a pipe."""
    own_password = secrets.token_hex(32)
    passwords = list(job.vault_passwords.items())
    decrypted.install(own_password.encode())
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

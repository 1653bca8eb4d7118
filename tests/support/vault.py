"""A real HashiCorp Vault in dev mode on loopback. `.ci/run` installs it, and its lookup plugin."""

import shutil
import subprocess

import httpx

from tests.support.machine import ROOT, free_port, is_listening, lacking
from tests.support.waiting import wait_for

_TOOLS = ROOT / ".venv" / "tools"
_COLLECTIONS = _TOOLS / "collections"


def with_collections(*names):
    """The environment in which a run finds these collections of PyPI's `ansible`."""
    for name in names:
        if not _COLLECTIONS.joinpath("ansible_collections", *name.split(".")).exists():
            lacking(f"the collection {name} is missing; .ci/run installs it")
    return {"ANSIBLE_COLLECTIONS_PATH": str(_COLLECTIONS)}


class Vault:
    token = "the-root-token-of-the-tests"

    def __init__(self, folder):
        self._program = shutil.which("vault") or shutil.which(_TOOLS / "vault/bin/vault")
        if not (self._program and _COLLECTIONS.exists()):
            lacking("vault or the collection community.hashi_vault is missing; .ci/run has both")
        self._folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            "VAULT_TOKEN": self.token,
            "ANSIBLE_COLLECTIONS_PATH": str(_COLLECTIONS),
            "no_proxy": "127.0.0.1",
        }

    def __enter__(self):
        command = [self._program, "server", "-dev", "-dev-no-store-token"]
        command += [
            f"-dev-listen-address=127.0.0.1:{self.port}",
            f"-dev-root-token-id={self.token}",
        ]
        log = self._folder / "vault.log"
        with log.open("w") as file:
            env = {"HOME": str(self._folder)}
            self._process = subprocess.Popen(command, env=env, stdout=file, stderr=file)
        wait_for(lambda: is_listening(self.port) and "Root Token" in log.read_text(), "Vault")
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def put(self, name, **fields):
        """Its key-value engine takes a moment to come up."""
        request = {"json": {"data": fields}, "headers": {"X-Vault-Token": self.token}}
        address = f"{self.url}/v1/secret/data/{name}"
        wait_for(lambda: httpx.post(address, trust_env=False, **request).is_success, "the write")

    def reference(self, term):
        lookup = "community.hashi_vault.hashi_vault"
        return {"lookup": lookup, "terms": [f"secret/data/{term}"], "options": {"url": self.url}}

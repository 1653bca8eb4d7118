"""Finding out, before an inventory is saved, whether Ansible can read it and has hosts in it."""

import json
import re

from cryptography.fernet import Fernet

from webapp.core.problems import Invalid, TooBusy, Unavailable
from webapp.core.settings import settings
from webapp.core.side_jobs import run_side_job
from webapp.resources.inventories.building import ResolvedInventory
from webapp.resources.inventories.text import plugin_of
from webapp.rundir.job import Job
from webapp.rundir.layout import PROJECT
from webapp.rundir.vocabulary import Reason, Status

_PLAYBOOK = "playdeck-playbook.yml"
_PLAYS = json.dumps([{"hosts": "all", "gather_facts": False, "tasks": []}])
_SECONDS = 15
_OWN_FILE = re.compile(r"[^\s(]*inventories/hosts(-\d+)?(\.\w+)?(, |:(?=\d))?")
_NO_HOSTS = "Ansible finds no hosts in this inventory."


def ask_ansible(inventory: ResolvedInventory, field: str) -> list[str]:
    """Refuse an inventory's text or hosts if Ansible cannot read them. Return warnings."""
    if any(map(plugin_of, inventory.files.values())):
        return _unchecked("A plugin may need a run's project and credential.")
    if not settings().paths.engine_is_up():
        return _unchecked("The engine is not running.")
    try:
        *events, end = run_side_job(_listing_job(inventory), _SECONDS)
    except (TooBusy, Unavailable) as problem:
        return _unchecked(problem.detail)
    if end["reason"] == Reason.BAD_INVENTORY:
        raise Invalid(field, _OWN_FILE.sub("", end["message"]))
    if end["reason"] == Reason.BAD_CREDENTIAL:
        return _unchecked("It is vaulted, and no vault password in its credential opens it.")
    if end["reason"] == Reason.NO_HOSTS_MATCHED:
        return [_NO_HOSTS]
    if end["status"] != Status.SUCCESSFUL:
        return _unchecked(end["message"])
    return [] if any(each.get("hosts") for each in events) else [_NO_HOSTS]


def _unchecked(why: str) -> list[str]:
    return [f"Ansible has not checked this inventory. {why}"]


def _listing_job(inventory: ResolvedInventory) -> Job:
    """It has no login and asks no secret store, so saving contacts nothing."""
    access = inventory.default_access
    passwords = {k: v for k, v in access.vault_passwords.items() if v not in access.deferred}
    return Job(
        _PLAYBOOK,
        files={f"{PROJECT}/{_PLAYBOOK}": _PLAYS} | inventory.files,
        secret_files=list(inventory.files) if inventory.secrets else [],
        inventories=list(inventory.files),
        preview=True,
        vault_passwords=passwords,
        secrets=[*inventory.secrets, *passwords.values()],
        sealing_key=Fernet.generate_key().decode(),
    )

"""Caches that would go with the run's directory, or that others' runs would share."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.ansible_config import config_file, is_cache_in_files, setting
from webapp.worker.environment import Environment

_FACTS, _INVENTORY = "ANSIBLE_CACHE_PLUGIN_CONNECTION", "ANSIBLE_INVENTORY_CACHE_CONNECTION"
_FACTS_PLUGIN, _INVENTORY_PLUGIN = "ANSIBLE_CACHE_PLUGIN", "ANSIBLE_INVENTORY_CACHE_PLUGIN"
# For the others, the setting is an address.
_NAMES_AT_AN_ADDRESS = (
    ("ANSIBLE_CACHE_PLUGIN_PREFIX", "defaults.fact_caching_prefix", "ansible_facts"),
    ("ANSIBLE_INVENTORY_CACHE_PLUGIN_PREFIX", "inventory.cache_prefix", "ansible_inventory_"),
    (
        "ANSIBLE_CACHE_REDIS_KEYSET_NAME",
        "defaults.fact_caching_redis_keyset_name",
        "ansible_cache_keys",
    ),
)


def keep_caches(directory: RunDir, job: Job, env: Environment) -> tuple[Environment, list[Path]]:
    """The variables that move such caches to the project's own, and the folders there."""
    if not (root := job.project.cache if job.project else job.facts_root):
        return {}, []
    plugin = setting(env, _FACTS_PLUGIN, "defaults.fact_caching")
    of_inventory = setting(env, _INVENTORY_PLUGIN, "inventory.cache_plugin")
    chosen, folders = {}, []
    owner, is_tree = job.cache_owner, bool(job.project and job.project.tree)
    for variable, option, name in (
        (_FACTS, "defaults.fact_caching_connection", plugin),
        (_INVENTORY, "inventory.cache_connection", of_inventory or plugin),
    ):
        if not (value := setting(env, variable, option)):
            continue
        working, file = directory.path / job.working_folder, config_file(env)
        base = working if variable in env or file is None else file.parent
        path = Path(os.path.normpath(base / os.path.expanduser(os.path.expandvars(value))))
        is_apart = owner or is_tree or job.sandbox
        if is_cache_in_files(name) and (is_apart or _would_be_lost(path, directory)):
            folders.append(_kept_folder(path, directory, Path(root), owner))
            chosen[variable] = str(folders[-1])
        elif chosen:  # Ansible would also apply the first variable to the inventory's cache.
            chosen[variable] = value
    for variable, name in ((_FACTS_PLUGIN, plugin), (_INVENTORY_PLUGIN, of_inventory)):
        if not name or is_cache_in_files(name):
            continue
        if is_tree:  # It must leave nothing in the project's cache.
            chosen[variable] = "memory"
        elif owner:
            chosen |= _own_names(owner, env)
    if _FACTS_PLUGIN in chosen and of_inventory:
        chosen.setdefault(_INVENTORY_PLUGIN, of_inventory)
    return chosen, folders


def folder_for_inventories(job: Job) -> str | None:
    """For a plugin whose own file names the folder of its cache."""
    root = job.project.cache if job.project else job.facts_root
    if not (root and (job.project or job.inventories)):
        return None
    name = hashlib.sha256(f"inventories\0{job.cache_owner}".encode()).hexdigest()[:24]
    (folder := Path(root, "facts", name)).mkdir(mode=0o700, parents=True, exist_ok=True)
    return str(folder)


def _own_names(owner: str, env: Environment) -> Environment:
    """For the keys in Redis or memcached. No environment's name has a colon."""
    return {
        variable: f"playdeck:{owner.replace(' ', '%20')}:{setting(env, variable, option) or usual}"
        for variable, option, usual in _NAMES_AT_AN_ADDRESS
    }


def _would_be_lost(path: Path, directory: RunDir) -> bool:
    # A folder project's own folder keeps it.
    return path.is_relative_to(directory.path) and path.resolve().is_relative_to(directory.path)


def _kept_folder(path: Path, directory: RunDir, cache: Path, owner: str) -> Path:
    is_inside = path.is_relative_to(directory.path)
    name = os.fsencode(path.relative_to(directory.path) if is_inside else path)
    name += f"\0{owner}".encode() if owner else b""
    kept = cache / "facts" / hashlib.sha256(name).hexdigest()[:24]
    kept.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The repository may bring some facts along.
    if not path.resolve().is_relative_to(directory.path):
        return kept
    for file in path.glob("*"):
        if file.is_file() and not file.is_symlink():
            with suppress(FileExistsError), (kept / file.name).open("xb") as copy:
                copy.write(file.read_bytes())
    return kept

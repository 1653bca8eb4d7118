"""Caches in files that would go with the run's directory, or that others' runs would share."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.ansible_config import config_file, setting
from webapp.worker.environment import Environment

_FACTS, _INVENTORY = "ANSIBLE_CACHE_PLUGIN_CONNECTION", "ANSIBLE_INVENTORY_CACHE_CONNECTION"
_FACTS_PLUGIN, _INVENTORY_PLUGIN = "ANSIBLE_CACHE_PLUGIN", "ANSIBLE_INVENTORY_CACHE_PLUGIN"
# For the others, the setting is an address.
_IN_FILES = ("jsonfile", "yaml", "pickle")


def keep_caches(directory: RunDir, job: Job, env: Environment) -> tuple[Environment, list[Path]]:
    """The variables that move such caches to the project's own, and the folders there."""
    if not (job.project and job.project.cache):
        return {}, []
    plugin = setting(env, _FACTS_PLUGIN, "defaults.fact_caching")
    of_inventory = setting(env, _INVENTORY_PLUGIN, "inventory.cache_plugin")
    chosen, folders = {}, []
    is_apart = job.environment or job.project.tree
    for variable, option, name in (
        (_FACTS, "defaults.fact_caching_connection", plugin),
        (_INVENTORY, "inventory.cache_connection", of_inventory or plugin),
    ):
        if not (value := setting(env, variable, option)):
            continue
        working, file = directory.path / job.working_folder, config_file(env)
        base = working if variable in env or file is None else file.parent
        path = Path(os.path.normpath(base / os.path.expanduser(os.path.expandvars(value))))
        if _is_in_files(name) and (is_apart or _would_be_lost(path, directory, job)):
            folders.append(_kept_folder(path, directory, Path(job.project.cache), job.environment))
            chosen[variable] = str(folders[-1])
        elif chosen:  # Ansible would also apply the first variable to the inventory's cache.
            chosen[variable] = value
    # A cache at an address cannot be kept apart, and a tree must leave nothing in the project's.
    for variable, name in ((_FACTS_PLUGIN, plugin), (_INVENTORY_PLUGIN, of_inventory)):
        if job.project.tree and name and not _is_in_files(name):
            chosen[variable] = "memory"
    if _FACTS_PLUGIN in chosen and of_inventory:
        chosen.setdefault(_INVENTORY_PLUGIN, of_inventory)
    return chosen, folders


def _is_in_files(plugin: str | None) -> bool:
    return (plugin or "").rpartition(".")[2] in _IN_FILES


def _would_be_lost(path: Path, directory: RunDir, job: Job) -> bool:
    # A folder project's own folder keeps it, unless the sandbox lets nothing be written there.
    real = path.resolve() if job.hidden_paths is None else path
    return path.is_relative_to(directory.path) and real.is_relative_to(directory.path)


def _kept_folder(path: Path, directory: RunDir, cache: Path, environment: str | None) -> Path:
    is_inside = path.is_relative_to(directory.path)
    name = os.fsencode(path.relative_to(directory.path) if is_inside else path)
    name += f"\0{environment}".encode() if environment else b""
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

"""Where Ansible looks for roles, collections and inventory plugins.

A variable replaces what ansible.cfg says, so each one that we set repeats that as well.
"""

import os
from pathlib import Path
from typing import NamedTuple

from webapp.rundir.job import Job
from webapp.rundir.layout import INVENTORY_PROJECT, PROJECT, REQUIREMENTS, RunDir
from webapp.worker import ansible_config
from webapp.worker.ansible_config import config_file
from webapp.worker.environment import Environment


class SearchPath(NamedTuple):
    variable: str
    option: str
    default: str

    def in_effect(self, env: Environment, file: Path | None) -> list[Path]:
        """What Ansible would search, with these variables and this configuration file."""
        home = env.get("ANSIBLE_HOME", "~/.ansible")
        from_variable = _paths(env.get(self.variable, ""), Path())
        return from_variable or self.set_in(file) or _paths(self.default.format(home=home), Path())

    def set_in(self, file: Path | None) -> list[Path]:
        value = ansible_config.read(file).get("defaults", self.option, fallback="")
        return _paths(value, file.parent) if file else []


ROLES = SearchPath(
    "ANSIBLE_ROLES_PATH", "roles_path", "{home}/roles:/usr/share/ansible/roles:/etc/ansible/roles"
)
COLLECTIONS = SearchPath(
    "ANSIBLE_COLLECTIONS_PATH",
    "collections_path",
    "{home}/collections:/usr/share/ansible/collections",
)
_INVENTORY_PLUGINS = SearchPath(
    "ANSIBLE_INVENTORY_PLUGINS",
    "inventory_plugins",
    "{home}/plugins/inventory:/usr/share/ansible/plugins/inventory",
)


def search_paths(directory: RunDir, job: Job, env: Environment) -> Environment:
    """The project's own folders come first, then its requirements, then the server's."""
    if job.project is None:
        return {}
    installed, working = directory.path / REQUIREMENTS, directory.path / job.working_folder
    other = directory.path / INVENTORY_PROJECT / job.inventory_directory
    has_inventory = any(name not in job.files for name in job.inventories)
    additions = {
        ROLES: [installed / PROJECT / "roles"],
        COLLECTIONS: [
            installed / PROJECT / "collections",
            other / "collections",
            *COLLECTIONS.set_in(other / ansible_config.NAME),
            installed / INVENTORY_PROJECT / "collections",
        ],
        _INVENTORY_PLUGINS: [
            *_INVENTORY_PLUGINS.set_in(other / ansible_config.NAME),
            *([working / "inventory_plugins"] if has_inventory else []),
            other / "inventory_plugins",
        ],
    }
    file = config_file(env)
    chosen = {}
    for search, candidates in additions.items():
        added = [path for path in candidates if path.is_dir()]
        configured = search.set_in(file) if file and file.is_relative_to(directory.project) else []
        if added or configured:
            own = [path for path in configured if path.is_relative_to(directory.project)]
            # What the server has for all runs stays in reach of a project with paths of its own.
            shared = search.in_effect(env, config_file(env | {"ANSIBLE_CONFIG": ""}))
            paths = dict.fromkeys([*own, *added, *configured, *shared])
            chosen[search.variable] = os.pathsep.join(map(str, paths))
    return chosen


def collection_folders(env: Environment, working: Path, python: str) -> list[Path]:
    """The package `ansible` puts its collections among Python's libraries."""
    libraries = Path(python).parents[1].glob("lib/python*/site-packages")
    return [working / "collections", *COLLECTIONS.in_effect(env, config_file(env)), *libraries]


def _paths(value: str, base: Path) -> list[Path]:
    value = value.strip().strip("\"'").replace("{{CWD}}", ".")
    expanded = (os.path.expanduser(os.path.expandvars(each.strip())) for each in value.split(":"))
    return [Path(os.path.normpath(base / each)) for each in expanded if each]

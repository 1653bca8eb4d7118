"""The feature packages, and the modules by which each joins the application.

| module      | what the application takes from it      |
|-------------|-----------------------------------------|
| `models`    | its tables                              |
| `receivers` | nothing; importing it connects signals  |
| `api`       | `api`, a blueprint under `/api/v1`      |
| `pages`     | `pages`, a blueprint                    |
| `commands`  | `commands`, a list of click commands    |
| `chores`    | `chores`, which the engine keeps doing  |
"""

import importlib
import importlib.util
from typing import Any

FEATURES = (
    "core",
    "core.storage",
    "core.named",
    "accounts",
    "accounts.environments",
    "resources.credentials",
    "resources.projects",
    "resources.inventories",
    "runs",
    "runs.stream",
    "runs.async_jobs",
    "runs.kept_files",
    "runs.passwords",
    "runs.trees",
    "history",
    "automation.templates",
    "automation.launch",
    "automation.schedules",
    "automation.webhooks",
    "automation.notifications",
    "automation.configuration",
    "admin.nodes",
    "admin.operations",
    "admin.home",
)


def load() -> None:
    """Declare every table and connect every signal. A process that writes to the database calls
    this first."""
    _modules("models")
    _modules("receivers")


def collect(name: str) -> list[Any]:
    """From each feature that has a module of this name, its attribute of the same name."""
    return [getattr(module, name) for module in _modules(name)]


def _modules(name: str) -> list[Any]:
    paths = (f"webapp.{feature}.{name}" for feature in FEATURES)
    return [importlib.import_module(path) for path in paths if importlib.util.find_spec(path)]

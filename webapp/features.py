"""The feature packages, and the modules by which each joins the application.

| module     | what the application takes from it      |
|------------|-----------------------------------------|
| `models`   | its tables                              |
| `api`      | `api`, a blueprint under `/api/v1`      |
| `pages`    | `pages`, a blueprint                    |
| `commands` | `commands`, a list of click commands    |
| `chores`   | `chores`, which the engine keeps doing  |
"""

import importlib
import importlib.util
from typing import Any

FEATURES = (
    "storage",
    "accounts",
    "named",
    "credentials",
    "inventories",
    "projects",
    "runs",
    "async_jobs",
    "stream",
    "history",
    "job_templates",
    "schedules",
    "webhooks",
    "notifications",
    "nodes",
    "operations",
    "overview",
    "client",
)


def collect(name: str) -> list[Any]:
    """From each feature that has a module of this name, its attribute of the same name."""
    return [getattr(module, name) for module in _modules(name)]


def load_models() -> None:
    _modules("models")


def _modules(name: str) -> list[Any]:
    packages = (f"webapp.{feature}" for feature in FEATURES)
    return [
        importlib.import_module(f"{package}.{name}")
        for package in packages
        if importlib.util.find_spec(package) and importlib.util.find_spec(f"{package}.{name}")
    ]

"""Sparing Ansible's main process and its forks work that they would repeat for every task."""

import functools
import time
from types import SimpleNamespace
from typing import Any

from ansible import constants

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, assign

_FOR_A_FORK, _SHORTEST_SLEEP = 0.0001, 0.003
_MOST_TEMPLATES = 256


def install() -> None:
    _sleep_longer()
    _remember_compiled_templates()
    _remember_plugin_files()


def _sleep_longer() -> None:
    """Waking so often, the main process takes much of a core from the forks that it waits for."""
    poll, origin = constants.config.get_config_value_and_origin("DEFAULT_INTERNAL_POLL_INTERVAL")
    too_short = (_FOR_A_FORK, poll) if origin == "default" else (_FOR_A_FORK,)

    def sleep(seconds: float) -> None:
        time.sleep(_SHORTEST_SLEEP if seconds in too_short else seconds)

    assign(Change.WAITING_FOR_FORKS, SimpleNamespace(**vars(time) | {"sleep": sleep}))


def _remember_compiled_templates() -> None:
    """Only Python's own step is spared, whose result depends on nothing but its input."""

    @around(Change.COMPILED_TEMPLATES)
    def compile_once(_original: Any, _environment: Any, source: str, filename: str) -> Any:
        return _compiled(str(source), str(filename))


@functools.lru_cache(_MOST_TEMPLATES)
def _compiled(source: str, filename: str) -> Any:
    return compile(source, filename, "exec")


def _remember_plugin_files() -> None:
    known: dict[tuple[str, ...], list[str]] = {}

    @around(Change.PLUGIN_FILES)
    def list_all(original: Any, loader: Any, *arguments: Any, **keywords: Any) -> Any:
        if arguments or keywords != {"path_only": True} or loader.class_name != "Connection":
            return original(loader, *arguments, **keywords)
        if (folders := tuple(loader._get_paths())) not in known:
            known[folders] = list(original(loader, path_only=True))
        return iter(known[folders])

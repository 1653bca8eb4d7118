"""What a fork server loads: Ansible, and all that its built-in plugins need.

The plugins themselves are unloaded again. Ansible's own search then finds each one in every run,
so a project's or a role's plugin of the same name wins just as it does in a terminal.
"""

import atexit
import importlib
import io
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

from ansible import constants
from ansible.plugins import get_plugin_class, loader
from ansible.utils.path import cleanup_tmp_file

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, check_targets, current

_KINDS = (
    *("action", "become", "cache", "callback", "connection", "filter", "inventory", "lookup"),
    *("shell", "strategy", "test", "vars"),
)
# What a run would import later, some of it again for every task.
_MODULES = (
    "ansible.executor.module_common",
    "ansible.executor.interpreter_discovery",
    "ansible.utils.encrypt",
    "multiprocessing.popen_fork",
    "multiprocessing.shared_memory",
    "multiprocessing.synchronize",
    "encodings.cp437",
    "encodings.idna",
    "encodings.unicode_escape",
)


def load() -> None:
    check_targets(change for change in Change if change.value.only_in_forks)
    for name in _MODULES:
        with suppress(ImportError):
            importlib.import_module(name)
    packages = [importlib.import_module(f"ansible.plugins.{kind}") for kind in _KINDS]
    loaded_anyway = set(sys.modules)
    options: dict[str, Any] = {}
    for kind, package in zip(_KINDS, packages, strict=True):
        for plugin in pkgutil.iter_modules(package.__path__):
            # A run that needs the plugin gets its error or its warning for itself.
            with suppress(Exception), _unheard():
                options |= _options_of(
                    getattr(loader, f"{kind}_loader"), package.__name__, plugin.name
                )
    for name in current(Change.LOADED_PLUGINS).keys() - loaded_anyway:
        parent, _, own_name = name.rpartition(".")
        if parent.rpartition(".")[0] == "ansible.plugins":
            del sys.modules[name]
            vars(sys.modules[parent]).pop(own_name, None)
    current(Change.LOADED_FRAGMENTS)._clear_caches()
    atexit.unregister(cleanup_tmp_file)  # For this process's own folder.

    @around(Change.PLUGIN_OPTIONS)
    def load_config_defs(original: Any, own: Any, name: str, module: Any, path: str) -> None:
        if path not in options:
            original(own, name, module, path)
        elif not constants.config.has_configuration_definition(kind := _kind_of(own), name):
            constants.config.initialize_plugin_configuration_definitions(kind, name, options[path])


@contextmanager
def _unheard() -> Iterator[None]:
    """Ansible gives each warning only once, so it must also forget them."""
    display = vars(current(Change.GIVEN_WARNINGS)())
    given = {name: each.copy() for name, each in display.items() if isinstance(each, set | dict)}
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        display.update(given)


def _options_of(own_loader: Any, package: str, name: str) -> dict[str, Any]:
    """The plugin's options by its path. Reading them from its documentation is slow."""
    module = importlib.import_module(f"{package}.{name}")
    own_loader._load_config_defs(name, module, module.__file__)
    found = constants.config._plugins.get(_kind_of(own_loader), {}).pop(name, None)
    return {str(module.__file__): found} if found else {}


def _kind_of(own_loader: Any) -> str:
    return str(get_plugin_class(own_loader.class_name))

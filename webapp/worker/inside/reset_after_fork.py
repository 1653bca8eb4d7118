"""Making a fresh fork a run's own: it shares no state, and no path, with another run."""

import logging
import multiprocessing
import os
import secrets
import sys
from typing import Any

from ansible import constants
from ansible.config.manager import find_ini_config_file
from ansible.errors import AnsibleError
from ansible.utils import display

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import assign, current

_PATH_TYPES = ("path", "pathspec", "pathlist", "tmppath", "temppath", "tmp")


def renew() -> None:
    """Once the process has the run's environment and folder."""
    _renew_state()
    _read_own_config()


def _renew_state() -> None:
    """Python itself seeds `random` anew in a fork."""
    assign(Change.PROCESS_KEY, secrets.token_bytes(32))
    assign(Change.UNIQUE_IDS, secrets.token_hex(4))
    locks = current(Change.MODULE_LOCKS) or {}
    for name in locks:
        locks[name] = multiprocessing.Lock()


def _read_own_config() -> None:
    """The settings are the fork server's, but a path in them leads into this run's own folders."""
    config = current(Change.CONFIG_FILE)
    try:
        config._config_file = constants.CONFIG_FILE = find_ini_config_file(config.WARNINGS)
        config._parsers.clear()
        config._parse_config_file()
        has_own_home = _is_set(config.get_configuration_definition("ANSIBLE_HOME"), config)
        for name, definition in config.get_configuration_definitions().items():
            if definition.get("type") in _PATH_TYPES and (
                has_own_home or _is_set(definition, config)
            ):
                _set(name, config.get_config_value(name, variables=vars(constants)))
    except AnsibleError as error:
        sys.exit(str(error))
    assign(Change.KEY_FILE_OF_PLAYS, constants.DEFAULT_PRIVATE_KEY_FILE)
    _open_own_log()


def _is_set(definition: dict[str, Any], config: Any) -> bool:
    parser = config._parsers.get(config._config_file)
    options = definition.get("ini") or [] if parser else []
    return any(each["name"] in os.environ for each in definition.get("env") or []) or any(
        parser.has_option(each["section"], each["key"]) for each in options
    )


def _set(name: str, value: Any) -> None:
    if isinstance(old := getattr(constants, name, None), list) and isinstance(value, list):
        old[:] = value  # A plugin loader holds the same list.
    else:
        setattr(constants, name, value)


def _open_own_log() -> None:
    for handler in current(Change.LOG_FILE).handlers:
        if isinstance(handler, logging.FileHandler):
            handler.baseFilename = path = constants.DEFAULT_LOG_PATH
            try:
                handler.setStream(open(path, "a"))  # noqa: SIM115
            except OSError:
                print(f"[WARNING]: log file at '{path}' is not writeable", file=sys.stderr)
                display.logger = None
                logging.root.removeHandler(handler)

"""How a task reached its host."""

import os
import re
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar

from webapp.common.ansible_names import PASSWORD_VARIABLES
from webapp.worker.scratch import Scratch

_CONNECTION_VARIABLE = re.compile(
    r"ansible_(connection|host|port|user|timeout|pipelining|private_key_file|remote_tmp|executable"
    r"|admin_users|python_interpreter|become(_\w+)?"
    r"|(ssh(?!_host_key_)|sudo|su|shell|scp|sftp|paramiko|libssh|winrm|psrp|docker)_\w+)"
)
_KEYWORDS = (
    "connection",
    "port",
    "remote_user",
    "become",
    "become_exe",
    "become_flags",
    "become_method",
    "become_user",
)


def describe(manager: Any, play: Any, result: Any, scratch: Scratch) -> dict[str, Any]:
    """So that its async job can be polled the same way later."""
    task, variable_manager = result.task, manager.get_variable_manager()
    inventory = manager.get_inventory()
    name = task.delegate_to or result.host.name
    host = inventory.get_host(name)
    variables = variable_manager.get_vars(play=play, host=host, task=task)
    templar = Templar(manager.get_loader(), variables)

    resolved = {}
    for variable, value in variables.items():
        if variable in PASSWORD_VARIABLES or _CONNECTION_VARIABLE.fullmatch(variable):
            with suppress(AnsibleError):
                resolved[variable] = _for_another_checkout(templar.template(value))
    keywords = {}
    for keyword in _KEYWORDS:
        with suppress(AnsibleError):
            if (value := templar.template(getattr(task, keyword))) is not None:
                keywords[keyword] = value
    return {
        "host": name,
        # This run's key files will be gone by then; the poll's own login brings them back.
        "variables": {k: v for k, v in resolved.items() if str(scratch.path) not in str(v)},
        "keywords": keywords,
        "async_dir": _async_dir(result.result),
    }


def is_local(manager: Any, play: Any, result: Any) -> bool:
    """Whether the task ran on this machine."""
    task = result.task
    with suppress(AnsibleError):
        host = manager.get_inventory().get_host(task.delegate_to or result.host.name)
        variables = manager.get_variable_manager().get_vars(play=play, host=host, task=task)
        return str(variables.get("ansible_connection", task.connection)).endswith("local")
    return False


def _for_another_checkout(value: Any) -> Any:
    """A poll has its own copy of the project, so `-F {{ playbook_dir }}/ssh.cfg` turns relative."""
    folder = os.getcwd() + "/"
    return value.replace(folder, "./") if isinstance(value, str) and folder in value else value


def _async_dir(result: dict[str, Any]) -> str | None:
    parts = [result, *result.get("results", [])]
    paths = (part.get("results_file") for part in parts if isinstance(part, dict))
    return next((os.path.dirname(path) for path in paths if path), None)

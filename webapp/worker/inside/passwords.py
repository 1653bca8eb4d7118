"""Telling the worker about passwords that only Ansible sees, as in a project's `group_vars`."""

import re
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError

from webapp.common.ansible_names import PASSWORD_VARIABLES
from webapp.worker.inside import found_secrets
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around

_REFERENCE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def install() -> None:
    @around(Change.PASSWORD_VARIABLES)
    def get_vars(original: Any, *arguments: Any, **keywords: Any) -> Any:
        variables = original(*arguments, **keywords)
        found_secrets.add(
            _password(name, variables) for name in PASSWORD_VARIABLES if name in variables
        )
        return variables


def _password(name: str, variables: dict[str, Any]) -> str:
    """The value, following one plain `{{ name }}`. Other templates could have side effects."""
    with suppress(AnsibleError):  # A vaulted value that no password opens.
        value = "" if variables[name] is None else str(variables[name])
        if (reference := _REFERENCE.fullmatch(value)) and reference[1] in variables:
            value = str(variables[reference[1]])
        return "" if "{{" in value else value
    return ""

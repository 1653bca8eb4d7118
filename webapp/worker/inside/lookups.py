"""A process that asks Ansible's lookup plugins for secrets, before the run's own Ansible starts.

It reads `{"env": ..., "lookups": ...}` on standard input. For each lookup in turn it writes a line
of JSON, with `value` or with `error`.
"""

import json
import os
import sys
from typing import Any

_LONGEST_SECRET = 30_000


def main() -> None:
    order = json.load(sys.stdin)
    # Whatever a plugin or its command prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    os.environ.update(order["env"])
    # Only now: Ansible reads its configuration as it is imported.
    from ansible.plugins.loader import init_plugin_loader

    from webapp.worker.inside.versions import query

    init_plugin_loader()
    values: dict[str, str] = {}
    for placeholder, lookup in order["lookups"].items():
        before = dict(os.environ)
        os.environ.update({name: values.get(each, each) for name, each in lookup["env"].items()})
        try:
            values[placeholder] = _one_secret(
                query(lookup["lookup"], lookup["terms"], lookup["options"])
            )
        except Exception as error:
            print(json.dumps({"error": str(error)}), file=answers)
            return
        print(json.dumps({"value": values[placeholder]}), file=answers)
        os.environ.clear()
        os.environ.update(before)


def _one_secret(found: Any) -> str:
    """No message quotes what was found."""
    if len(found) != 1:
        raise ValueError(f"It gave {len(found)} values, and a secret is one.")
    (value,) = found
    if isinstance(value, dict):
        fields = ", ".join(map(str, list(value)[:10]))
        raise ValueError(f"It gave an object with the fields {fields}. Name one in `terms`.")
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("It gave no text.")
    if "\0" in (text := str(value)) or len(text) > _LONGEST_SECRET:
        raise ValueError(f"It gave binary data, or more than {_LONGEST_SECRET} characters.")
    return text

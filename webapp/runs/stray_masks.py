"""Refusing to run a mask that was copied from a shown request in place of its secret."""

import re
from collections.abc import Iterator
from typing import Any

from webapp.common.masking import MASK
from webapp.core.problems import FieldError, Invalid
from webapp.core.reading.fields import join
from webapp.runs.request import SSH_ARGUMENTS

FREE_TEXT = ("args", "tasks", "plays", "vars_text", "extra_vars", *SSH_ARGUMENTS)
"""The fields of a shown request in which a secret is masked wherever it stands."""

# Perhaps beside a wildcard. A longer row of them is a banner.
_IN_TEXT = re.compile(r"(?<!\*)\*{8,10}(?!\*)")


def refuse_masked_variables(variables: dict[str, Any]) -> None:
    """A variable whose whole value is the mask."""
    message = (
        f"{MASK} only stands for a secret that is not shown. Send the value, in `secret_vars`."
    )
    for field, text in _texts(variables, "extra_vars"):
        if text == MASK:
            raise Invalid(field, message)


def refuse_masked_text(request: dict[str, Any]) -> None:
    """The mask inside a longer text."""
    message = (
        f"This has {MASK} where an earlier run had a secret. Put a secret variable in its place, "
        "such as {{ token }}, or type the value. For real asterisks, write {{ '*' * 8 }}, or "
        "send the text in `secret_vars`."
    )
    masked = [
        FieldError(name, message)
        for name in FREE_TEXT
        if any(_IN_TEXT.search(text) for _, text in _texts(request.get(name), name))
    ]
    if masked:
        raise Invalid.of(masked)


def _texts(value: Any, field: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(each, join(field, key))

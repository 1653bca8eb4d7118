"""The rule for the name of a job's queue, and of a node."""

import re

NAME_RULE = "up to 64 letters, digits and . _ -, and starts with a letter or a digit"


def is_name(text: str) -> bool:
    """For a queue or a node."""
    return bool(re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", text, re.ASCII))

"""Naming some of many things in a sentence."""

from collections.abc import Iterable


def first_few(names: Iterable[str], most: int) -> str:
    """Such as "a, b and 3 more"."""
    listed = list(names)
    more = f" and {len(listed) - most} more" if listed[most:] else ""
    return ", ".join(listed[:most]) + more

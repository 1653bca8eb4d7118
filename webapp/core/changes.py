"""What a save changed, field by field, for the audit. Of a secret it says only that it changed."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from webapp.common.edited_lines import edited_lines
from webapp.common.masking import MASK
from webapp.core.sizes import size_of

CHANGED = "changed"
_MOST_FIELDS = 100
_LONGEST_VALUE = 500
_MOST_LINES = 30

Fields = dict[str, Any]


def changes_between(
    old: Fields, new: Fields, old_shown: Fields | None = None, new_shown: Fields | None = None
) -> Fields:
    """By dotted path. The last two are the first two with any secrets masked."""
    shown = (old if old_shown is None else old_shown, new if new_shown is None else new_shown)
    found = _walk("", old, new, *shown)
    changes = dict(islice(found, _MOST_FIELDS))
    return changes | ({"…": CHANGED} if next(found, None) else {})


def _walk(path: str, *values: Any) -> Iterator[tuple[str, Any]]:
    old, new, old_shown, new_shown = values
    if old == new and type(old) is type(new):
        return
    if all(isinstance(each, dict | None) for each in values) and (old or new):
        for key in {**(old or {}), **(new or {})}:
            parts = ((each or {}).get(key) for each in values)
            yield from _walk(f"{path}.{key}" if path else key, *parts)
    elif MASK in (old_shown, new_shown) or repr(old_shown) == repr(new_shown):
        yield path, CHANGED
    else:
        yield path, _difference(old_shown, new_shown)


def _difference(old: Any, new: Any) -> Fields:
    is_text = any(isinstance(each, str) and "\n" in each for each in (old, new))
    if not is_text and size_of([old, new]) <= _LONGEST_VALUE:
        return {"from": old, "to": new}
    removed, added = edited_lines(_lines(old), _lines(new))
    return {"removed": _some(removed), "added": _some(added)}


def _lines(value: Any) -> list[str]:
    if isinstance(value, list):
        return list(map(str, value))
    return [] if value is None else str(value).splitlines()


def _some(own: list[str]) -> list[str]:
    more = [f"… and {len(own) - _MOST_LINES} more"] if own[_MOST_LINES:] else []
    return [line[:_LONGEST_VALUE] for line in own[:_MOST_LINES]] + more

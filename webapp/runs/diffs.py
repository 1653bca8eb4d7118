"""Differences as the text of a unified diff."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

import yaml

from playdeck.formats.yaml_text import QUICK_DUMPER
from webapp.core.storage.off_loop import off_loop

_MOST_LINES = 3000
_QUICK_LINES = 100
_LONGEST_DIFF = 100_000
# Ansible renders a template into a new folder for each host, and names that in the diff.
_TEMPORARY_FOLDER = re.compile(r".*/ansible-local-[^/]+/[^/]+/?")
NOT_SHOWN = {
    "dst_binary": "The file on the host is binary.",
    "src_binary": "The new file is binary.",
    "dst_larger": "The file on the host is too large for Ansible to compare.",
    "src_larger": "The new file is too large for Ansible to compare.",
}


def unified(before: str, after: str, before_name: str, after_name: str) -> str:
    old, new = _lines(before, after), _lines(after, before)
    if len(old) + len(new) < _QUICK_LINES:
        return _unified(old, new, before_name, after_name)
    return off_loop(_unified, old, new, before_name, after_name)


def raw_diffs(result: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Of the task, or of those items of its loop that made a change."""
    items = result.get("results")
    for part in (result, *(items if isinstance(items, list) else [])):
        if isinstance(part, dict) and part.get("changed"):
            diffs = part.get("diff")
            listed = diffs if isinstance(diffs, list) else [diffs]
            yield from (each for each in listed if isinstance(each, dict))


def lines_of(side: Any) -> list[str]:
    return _as_text(side).splitlines(keepends=True)


def diff_of(result: dict[str, Any]) -> str | None:
    """What a task changed or would change, if its module said so."""
    text = ""
    for piece in (piece for each in raw_diffs(result) for piece in _pieces(each)):
        if len(text := text + piece) > _LONGEST_DIFF:
            break
    return shortened(text, _LONGEST_DIFF) or None


def shortened(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    return f"{text[:longest]}\n[playdeck: cut here; the result has all of it]\n"


def _lines(text: str, other: str) -> list[str]:
    """With its line endings made visible, unless the other text has the same ones."""
    shows_returns = not (_has_only_crlf(text) and _has_only_crlf(other))
    lines = text.replace("\r", "^M" if shows_returns else "").split("\n")
    if not lines[-1]:
        lines.pop()
    elif other.endswith("\n"):
        lines[-1] += "\n\\ No newline at end of file"
    return lines


def _has_only_crlf(text: str) -> bool:
    return text.count("\r\n") == text.count("\n") == text.count("\r")


def _unified(old: list[str], new: list[str], before_name: str, after_name: str) -> str:
    # The time to match lines grows with their square, so long texts are compared only around
    # their first difference.
    start = 0
    if is_long := max(len(old), len(new)) > _MOST_LINES:
        same = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
        start = max(0, next(same, min(len(old), len(new))) - 3)
    window = slice(start, start + _MOST_LINES)
    lines = difflib.unified_diff(old[window], new[window], before_name, after_name, lineterm="")
    text = "".join(f"{line}\n" for line in lines)
    if text and is_long:
        text += f"[playdeck: only {_MOST_LINES} lines from line {start + 1} on were compared]\n"
    return shortened(text, _LONGEST_DIFF)


def _pieces(diff: dict[str, Any]) -> Iterator[str]:
    yield from (f"{note}\n" for key, note in NOT_SHOWN.items() if diff.get(key))
    if "before" in diff and "after" in diff:
        headers = {side: str(diff.get(f"{side}_header") or "") for side in ("before", "after")}
        names = (
            f"{side}: {_TEMPORARY_FOLDER.sub('', each)}" if each else side
            for side, each in headers.items()
        )
        yield unified(_as_text(diff["before"]), _as_text(diff["after"]), *names)
    if prepared := diff.get("prepared"):
        yield _as_text(prepared).removesuffix("\n") + "\n"


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if not isinstance(value, dict | list):
        return f"{value}\n"
    return yaml.dump(value, Dumper=QUICK_DUMPER, allow_unicode=True, width=10**6) if value else ""

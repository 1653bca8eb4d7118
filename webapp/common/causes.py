"""Why a task failed: in one line, or in a few."""

import json
import re
from typing import Any

from webapp.common.escapes import keep_only_colours, without_colours

LONGEST_CAUSE = 400
SANDBOX_ADVICE = "playdeck_advice"
"""The key under which a result says that the sandbox made its task fail."""
_LONGEST_LABEL = 60
_LONGEST_PART = 1000
_LAST_LINES = 6
_MOST_ITEMS = 3
_NO_MESSAGE = "no message"
_MESSAGES = ("msg", "message", "reason", "censored")  # `include_vars` uses the second.
_STREAMS = ("stdout", "stderr", "module_stdout", "module_stderr")

_NOISE = re.compile(
    r"Warning: Permanently added .*|Shared connection to \S+ closed\."
    r"|^((Task|Module|Action) failed: )+(Unknown error\.$)?"
    r"|A 'failed_when' expression evaluated to 'True'\."
    r"|The error appears to be in (?s:.*)",
    re.MULTILINE,
)
_ONLY_A_WARNING = re.compile(r"(?i)\W*(\w*warn|deprecat|notice|note\b)")


def cause_of(result: dict[str, Any]) -> str:
    if failed := _failed_items(result):
        return one_line(f"{_label(failed[0])}{cause_of(failed[0])}")
    parts = [*conditions(result), _ending(result, "module_stderr")]
    parts += [_text(result, name) for name in _MESSAGES]
    errors = [line for line in _text(result, "stderr").splitlines() if line.strip()]
    if all(map(_ONLY_A_WARNING.match, errors)):
        parts.append(_ending(result, "stdout"))
    parts += [_ending(result, "stderr"), _ending(result, "module_stdout")]
    return one_line(" ".join(dict.fromkeys(filter(None, parts)))) or _NO_MESSAGE


def cause_in_full(result: dict[str, Any]) -> str:
    """With the last lines of each stream, since a warning in one may hide the error in another."""
    return f"{_in_full(result)}\n{_text(result, SANDBOX_ADVICE)}".rstrip("\n")


def _in_full(result: dict[str, Any]) -> str:
    if failed := _failed_items(result):
        parts = [f"{_label(item)}{cause_in_full(item)}" for item in failed[:_MOST_ITEMS]]
        more = len(failed) - _MOST_ITEMS
        return "\n".join(parts) + (f"\n… and {more} more of its items" if more > 0 else "")
    parts = [_text(result, name) for name in _MESSAGES]
    if (assertion := result.get("assertion")) is not None:
        parts.append(f"This was false: {assertion}")
    parts = [_beginning(each) for each in (*parts, *conditions(result))]
    streams = {name: lines for name in _STREAMS if (lines := _last_lines(_text(result, name)))}
    parts += [f"{name}: {lines}" if len(streams) > 1 else lines for name, lines in streams.items()]
    text = "\n".join(dict.fromkeys(filter(None, parts)))
    return without_colours(keep_only_colours(text)) or _NO_MESSAGE


def _failed_items(result: dict[str, Any]) -> list[dict[str, Any]]:
    items = result.get("results")
    turns = [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
    return [each for each in turns if each.get("failed") or each.get("unreachable")]


def _has_no_complaint(result: dict[str, Any]) -> bool:
    """Then only the playbook can have failed it. `uri` says "OK" when all is well."""
    message = _text(result, "msg")
    is_silent = not message or message.startswith("OK")
    return is_silent and not any(result.get(name) for name in ("rc", "failed_when_result"))


def _beginning(text: str) -> str:
    return text if len(text) <= _LONGEST_PART else f"{text[:_LONGEST_PART]}…"


def _last_lines(text: str) -> str:
    kept = "\n".join(text[-_LONGEST_PART:].split("\n")[-_LAST_LINES:])
    return kept if kept == text else f"…\n{kept}"


def _label(item: dict[str, Any]) -> str:
    """Only for a short value: an object would crowd out the cause."""
    value = item.get(str(item.get("ansible_loop_var")))
    is_short = isinstance(value, str | int) and len(str(value)) <= _LONGEST_LABEL
    return f"(item={value}) " if is_short else ""


def one_line(text: str, limit: int = LONGEST_CAUSE) -> str:
    line = " ".join(without_colours(keep_only_colours(text[: 4 * limit])).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def conditions(result: dict[str, Any]) -> list[str]:
    """What the playbook itself made of a result that failed."""
    found = [_text(result, name) for name in ("failed_when_result", "changed_when_result")]
    if result.get("failed_when_result") is True:
        found.append("`failed_when` was true.")
    if "attempts" in result and _has_no_complaint(result):
        found.append("`until` was not met.")
    if isinstance(attempts := result.get("attempts"), int) and attempts > 1:
        found.append(f"It was tried {attempts} times.")
    return [each for each in found if each]


def _ending(result: dict[str, Any], name: str) -> str:
    """A program's last lines say why it stopped."""
    text, limit = _text(result, name), LONGEST_CAUSE * 2 // 3
    return text if len(text) <= limit else f"…{text[-limit:]}"


def without_noise(text: str) -> str:
    return _NOISE.sub("", text).strip()


def _text(result: dict[str, Any], name: str) -> str:
    value = result.get(name)
    if not value or value is True:
        return ""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = "\n".join(value)
    return without_noise(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

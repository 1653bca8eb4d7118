"""Why a task failed, in one line."""

import re
from typing import Any

from webapp.common.escapes import keep_only_colours, without_colours

LONGEST_CAUSE = 400
_LONGEST_LABEL = 60

_NOISE = re.compile(
    r"Warning: Permanently added .*|Shared connection to \S+ closed\."
    r"|^((Task|Module|Action) failed: )+(Unknown error\.$)?"
    r"|A 'failed_when' expression evaluated to 'True'\."
    r"|The error appears to be in (?s:.*)",
    re.MULTILINE,
)
_ONLY_A_WARNING = re.compile(r"(?i)\W*(\w*warn|deprecat|notice|note\b)")


def cause_of(result: dict[str, Any]) -> str:
    items = result.get("results")
    for item in items if isinstance(items, list) else []:
        if isinstance(item, dict) and (item.get("failed") or item.get("unreachable")):
            return one_line(f"{_label(item)}{cause_of(item)}")
    parts = [*_conditions(result), _ending(result, "module_stderr")]
    parts += [_text(result, name) for name in ("msg", "reason", "censored")]
    errors = [line for line in _text(result, "stderr").splitlines() if line.strip()]
    if all(map(_ONLY_A_WARNING.match, errors)):
        parts.append(_ending(result, "stdout"))
    parts += [_ending(result, "stderr"), _ending(result, "module_stdout")]
    silent = "`until` was not met." if "attempts" in result else "no message"
    return one_line(" ".join(dict.fromkeys(filter(None, parts)))) or silent


def _label(item: dict[str, Any]) -> str:
    """Only for a short value: an object would crowd out the cause."""
    value = item.get(str(item.get("ansible_loop_var")))
    is_short = isinstance(value, str | int) and len(str(value)) <= _LONGEST_LABEL
    return f"(item={value}) " if is_short else ""


def one_line(text: str, limit: int = LONGEST_CAUSE) -> str:
    line = " ".join(without_colours(keep_only_colours(text[: 4 * limit])).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _conditions(result: dict[str, Any]) -> list[str]:
    """What the playbook itself made of the result."""
    found = [_text(result, name) for name in ("failed_when_result", "changed_when_result")]
    if result.get("failed_when_result") is True:
        found.append("`failed_when` was true.")
    if isinstance(attempts := result.get("attempts"), int) and attempts > 1:
        found.append(f"It was tried {attempts} times.")
    return found


def _ending(result: dict[str, Any], name: str) -> str:
    """A program's last lines say why it stopped."""
    text, limit = _text(result, name), LONGEST_CAUSE * 2 // 3
    return text if len(text) <= limit else f"…{text[-limit:]}"


def without_noise(text: str) -> str:
    return _NOISE.sub("", text).strip()


def _text(result: dict[str, Any], name: str) -> str:
    value = result.get(name)
    return "" if not value or value is True else without_noise(str(value))

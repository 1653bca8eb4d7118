"""What a module returned, arranged for reading. A module may return any value under any key."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from webapp.common.escapes import keep_only_colours, without_colours
from webapp.rundir.vocabulary import ResultStatus
from webapp.runs.diffs import diff_of
from webapp.runs.pages.search_highlight import Sought

_TEXTS = {
    "msg": "Message",
    "reason": "Reason",
    "stdout": "stdout",
    "stderr": "stderr",
    "module_stdout": "The module's stdout",
    "module_stderr": "The module's stderr",
    "skip_reason": "Why it was skipped",
    "warnings": "Warnings",
}
_DIFFERS_BY_ITSELF = {
    *("start", "end", "delta", "elapsed", "invocation", "src", "ansible_job_id", "results_file"),
    *("changed", "failed", "exception", "warnings", "deprecations", "ansible_loop_var", "diff"),
}
_INTERPRETER = "discovered_interpreter_python"
_FLAGS = ("unreachable", "failed", "skipped", "changed")
_MOST_CHARACTERS = 100_000
_MOST_ITEMS = 200
_DIFF_KINDS = {"+": "added", "-": "removed", "@": "place", "\\": "place"}
_AROUND_A_HIT = 1000
_NOTHING = Sought()
_NEW_FILES_NAME = re.compile(r"^(\+\+\+ after): .*", re.MULTILINE)


@dataclass
class ShownResult:
    texts: dict[str, str]
    diff: list[tuple[str, str]]
    """Each line's kind and text."""
    items: list[tuple[str, ResultStatus, "ShownResult"]]
    """A loop's turns, with their labels."""
    more_items: int
    raw: str


def describe(
    result: dict[str, Any], sought: Sought = _NOTHING, room: int = _MOST_CHARACTERS
) -> ShownResult:
    """What is too long to show is cut, but not where `sought` is."""
    turns = _turns(result)
    items = [
        (_label(turn), _status(turn), describe(turn, sought, room // 20))
        for turn in _worth_showing(turns, sought)
    ]
    return ShownResult(
        texts={
            label: _shorten(_as_text(result[key]), room, sought)
            for key, label in _TEXTS.items()
            if result.get(key) not in (None, "", [])
        },
        diff=list(_diff_lines(result)),
        items=items,
        more_items=len(turns) - len(items),
        raw=_shorten(json.dumps(result, indent=2, ensure_ascii=False), room, sought),
    )


def comparable_output(result: dict[str, Any]) -> str:
    """A result's output without what differs from host to host by itself, such as times."""
    if turns := _turns(result):
        return "\n".join(f"{_label(turn)}: {comparable_output(turn)}" for turn in turns)
    if "rc" in result and "stdout" in result:
        streams = [_as_text(result[key]) for key in ("stdout", "stderr") if result.get(key)]
        if result["rc"]:
            streams.append(f"{result.get('msg') or 'Exit code'} (rc={result['rc']})")
        return "\n".join(streams)
    if diff := diff_of(result):
        # A template's new file is named after a temporary one, which differs for each host.
        changes = _NEW_FILES_NAME.sub(r"\1", diff).rstrip("\n")
        return "\n".join(filter(None, [_as_text(result.get("msg") or ""), changes]))
    rest = {key: value for key, value in result.items() if key not in _DIFFERS_BY_ITSELF}
    if isinstance(facts := rest.get("ansible_facts"), dict) and [*facts] == [_INTERPRETER]:
        del rest["ansible_facts"]
    if rest.keys() - {"unreachable", "item"} == {"msg"}:
        return _as_text(rest["msg"])
    return json.dumps(rest, indent=2, ensure_ascii=False, sort_keys=True)


def _worth_showing(turns: list[dict[str, Any]], sought: Sought) -> list[dict[str, Any]]:
    """The items worth showing, of a loop that is too long to show whole."""
    if len(turns) <= _MOST_ITEMS:
        return turns

    def rank(turn: dict[str, Any]) -> tuple[bool, bool]:
        has_it = sought.text and sought.span_in(json.dumps(turn, ensure_ascii=False))
        return not has_it, not turn.get("failed")

    return sorted(turns, key=rank)[:_MOST_ITEMS]


def _turns(result: dict[str, Any]) -> list[dict[str, Any]]:
    turns = result.get("results")
    is_loop = isinstance(turns, list) and all(isinstance(each, dict) for each in turns)
    return list(turns or []) if is_loop else []


def _label(turn: dict[str, Any]) -> str:
    label = turn.get("_ansible_item_label", turn.get(str(turn.get("ansible_loop_var", "item"))))
    return (label if isinstance(label, str) else json.dumps(label, ensure_ascii=False))[:200]


def _status(turn: dict[str, Any]) -> ResultStatus:
    flagged = (ResultStatus[name.upper()] for name in _FLAGS if turn.get(name))
    return next(flagged, ResultStatus.OK)


def _as_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = "\n".join(value)
    if not isinstance(value, str):
        return json.dumps(value, indent=2, ensure_ascii=False)
    return without_colours(keep_only_colours(value)) if "\x1b" in value else value


def _shorten(text: str, room: int, sought: Sought) -> str:
    if len(text) <= room:
        return text
    kept = [(0, room // 2), (len(text) - room // 2, len(text))]
    if hit := sought.span_in(text):
        kept.append((max(0, hit[0] - _AROUND_A_HIT), hit[1] + _AROUND_A_HIT))
    shown, done = "", 0
    for start, end in sorted(kept):
        if start > done:
            shown += f"\n[… {start - done:,} characters more, which the JSON download has …]\n"
        shown += text[max(start, done) : end]
        done = max(done, end)
    return shown


def _diff_lines(result: dict[str, Any]) -> Iterator[tuple[str, str]]:
    # A loop's turns show their own.
    for line in (diff_of(result | {"results": None}) or "").split("\n")[:-1]:
        is_header = line.startswith(("--- before", "+++ after"))
        yield "place" if is_header else _DIFF_KINDS.get(line[:1], "same"), line

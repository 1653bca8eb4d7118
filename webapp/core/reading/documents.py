"""YAML and JSON, checked against the limits before anything is built from them."""

import json
import re
from typing import Any

import yaml

from playdeck.formats.vaulted import UNSAFE_KEY, is_marked
from playdeck.formats.yaml_text import QUICK_LOADER
from webapp.core.problems import Invalid
from webapp.core.settings import settings
from webapp.core.storage.off_loop import grows_with_input

_SURROGATE = re.compile("[\ud800-\udfff]")


def letting_others_run(found: dict[str, Any]) -> dict[str, Any]:
    """A hook for JSON's parser, which keeps Python's lock for as long as it calls no Python."""
    return found


@grows_with_input
def parse_json(text: str) -> Any:
    """Raises ValueError, with the cause, for text that is not JSON or is past the limits."""

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    limit = settings().max_nesting
    too_deep = ValueError(f"it is nested more than {limit} deep (PLAYDECK_MAX_NESTING)")
    try:
        document = json.loads(text, parse_constant=refuse, object_hook=letting_others_run)
    except RecursionError:
        raise too_deep from None
    level, left = [document], settings().max_yaml_nodes
    for _ in range(limit + 1):
        if (left := left - len(level)) < 0:
            most = settings().max_yaml_nodes
            raise ValueError(f"it has over {most} values (PLAYDECK_MAX_YAML_NODES)")
        if any(isinstance(each, str) and _SURROGATE.search(each) for each in level):
            raise ValueError("a \\u escape names half of a character")
        if any(each in (float("inf"), float("-inf")) for each in level if type(each) is float):
            raise ValueError("a number is too large")
        level = [child for each in level for child in _children(each)]
        if not level:
            return document
    raise too_deep


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    return value if isinstance(value, list) else []


@grows_with_input
def compose_yaml(text: str, field: str) -> yaml.Node | None:
    """Return the document's nodes. No value is built, so tags such as `!vault` need no support."""
    try:
        _check_size(text, field, settings().max_nesting, settings().max_yaml_nodes)
        node: yaml.Node | None = yaml.compose(text, Loader=QUICK_LOADER)
    except yaml.MarkedYAMLError as error:
        raise Invalid(field, _explain(error, text)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        message = f"Line {line} has a control character, which YAML does not allow."
        raise Invalid(field, message) from None
    return node


def _explain(error: yaml.MarkedYAMLError, text: str) -> str:
    # The line itself is not quoted, since it may hold a secret.
    mark = error.problem_mark
    cause = ", ".join(filter(None, [error.context, error.problem]))
    if mark is None:
        return f"This is not valid YAML: {cause}."
    message = f"This is not valid YAML at line {mark.line + 1}, column {mark.column + 1}: {cause}."
    line = "".join(text.split("\n")[mark.line : mark.line + 1])
    indentation = line[: len(line) - len(line.lstrip())]
    if re.search("^<{7} ", text, re.MULTILINE):
        message += " The text has the marks of a merge conflict, from <<<<<<< on. Resolve it."
    elif "\t" in indentation:
        message += " Indent with spaces, not tabs."
    elif "\xa0" in line:
        message += " The line has a no-break space, as text copied from a web page does."
    elif re.search(r":\s+\{\{", line):
        message += ' Put quotes around a value that starts with {{, as in "{{ name }}".'
    elif "alias" in cause:
        message += " Put quotes around a value that starts with *, unless it names an anchor."
    return message


def _check_size(text: str, field: str, max_nesting: int, max_nodes: int) -> None:
    """Count the nodes as if every alias were written out."""
    total = 0
    sizes: dict[str, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=QUICK_LOADER):
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                raise Invalid(field, f"The YAML alias *{event.anchor} refers to itself.")
            total += sizes.get(event.anchor or "", 1)
        elif isinstance(event, yaml.ScalarEvent):
            # A long value counts for more, or aliases of it could still fill the memory.
            total += (size := 1 + len(event.value) // 100)
            if event.anchor:
                sizes[event.anchor] = size
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            if anchor:
                sizes[anchor] = total - before
        if len(open_nodes) > max_nesting:
            message = f"The YAML is nested more than {max_nesting} deep (PLAYDECK_MAX_NESTING)."
            raise Invalid(field, message)
        if total > max_nodes:
            message = f"With its aliases, the YAML has over {max_nodes} values"
            raise Invalid(field, f"{message} (PLAYDECK_MAX_YAML_NODES).")


def as_data(value: Any) -> Any:
    """Mark every string so that Ansible never templates it. The result must be written as JSON:
    YAML's `!unsafe` would turn the text "007" into a number."""
    if isinstance(value, str):
        return {UNSAFE_KEY: value}
    if isinstance(value, dict) and not is_marked(value):
        return {key: as_data(each) for key, each in value.items()}
    if isinstance(value, list):
        return [as_data(each) for each in value]
    return value

"""Reading a document from YAML or JSON, and remembering on which line each value is."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml
from yaml.constructor import SafeConstructor

from playdeck.formats.text import tidy
from playdeck.formats.vaulted import KEY_OF_TAG, unindented
from webapp.automation.configuration.document import Document, Entry, whole_documents
from webapp.automation.configuration.kinds import STORES
from webapp.automation.configuration.schema import IGNORED_KEYS, MANAGED_BY, Configuration
from webapp.common.masking import MASK
from webapp.core.problems import Invalid, suggestion
from webapp.core.reading import shapes
from webapp.core.reading.documents import compose_yaml, parse_json
from webapp.core.reading.fields import join
from webapp.core.reading.text import read_text

_STANDARD = "tag:yaml.org,2002:"
_NULL, _MERGE = f"{_STANDARD}null", f"{_STANDARD}merge"
_TYPED = {f"{_STANDARD}{each}" for each in ("bool", "int", "float")}
_TEXT = {f"{_STANDARD}{each}" for each in ("str", "timestamp", "value", "merge")}
_COLLECTIONS = {f"{_STANDARD}map", f"{_STANDARD}seq"}
_WITH_EXPONENT = re.compile(r"-?\d+\.\d+[eE][-+]\d+")
_MOST_ENTRIES = 10_000
_LONGEST_PATH = 200
_LINE = re.compile(r"\b[Ll]ine (\d+)")
_BARE_MASK = re.compile(rf":\s+{re.escape(MASK)}")
# YAML has no surrogate pairs, and refuses or counts as a line break what JSON leaves unescaped.
_ONLY_IN_JSON = re.compile(r"(?:\\u[dD][89a-fA-F]\w\w){2}|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def read_document(data: bytes) -> Document:
    """What is wrong with single values is left among its `faults`, to be told with the rest."""
    return whole_documents.run(_read, data)


def _read(data: bytes) -> Document:
    document, text = Document(), ""
    try:
        text = tidy(read_text(data, ""))
        content = _content(text, document)
    except Invalid as problem:
        if found := _LINE.search(problem.detail):
            problem.lines[""] = line = int(found[1])
            if _BARE_MASK.search("".join(text.split("\n")[line - 1 : line])):
                document.lines[""] = line
                document.refuse("", f"Put quotes around {MASK}. Without them it is not valid YAML.")
                raise document.refusal() from None
        raise
    if content is None:
        raise Invalid("", "The document is empty. One that has nothing in it is written {}.")
    if not isinstance(content, dict):
        raise Invalid("", f"The document must be an object with keys of: {', '.join(STORES)}.")
    for key, named in content.items():
        if key in STORES and isinstance(named, dict):
            document.kinds.append(key)
            for name, body in named.items():
                _add_entry(document, key, name, body)
        elif key in STORES and named is not None:
            document.refuse(key, "Give each name, and under it the body that `PUT` takes.")
        elif key.startswith("\xa0"):
            document.refuse(key, "This is indented with no-break spaces. Use plain ones.")
        elif key not in STORES and not re.match(IGNORED_KEYS, key):
            document.refuse(key, f"Unknown key.{suggestion(key, STORES)}")
    if len(document.entries) > _MOST_ENTRIES:
        raise Invalid("", f"A document may have {_MOST_ENTRIES} entries at most. Split it.")
    return document


def _add_entry(document: Document, plural: str, name: str, body: Any) -> None:
    entry = Entry(STORES[plural], name, {})
    document.entries.append(entry)
    if isinstance(body, dict | None):
        entry.body = dict(body or {})
        entry.managed_by = entry.body.pop(MANAGED_BY, None)
    else:
        document.refuse(entry.field, "Give an object of names and values.")
        entry.has_failed = True
    if not isinstance(entry.managed_by, str | None):
        document.refuse(join(entry.field, MANAGED_BY), "Give a project's name, in quotes.")
        entry.managed_by = None


def _content(text: str, document: Document) -> Any:
    try:
        content = parse_json(text)
    except ValueError:
        top = compose_yaml(text, "")
        return top and _Builder(document).build(top, "", Configuration)
    # Only for the lines, and for repeated keys.
    if top := compose_yaml(_ONLY_IN_JSON.sub(_as_yaml_escape, text), ""):
        _Builder(document).build(top, "", Any)
    return content


def _as_yaml_escape(found: re.Match[str]) -> str:
    return "".join(f"\\U{ord(each):08x}" for each in json.loads(f'"{found[0]}"'))


class _Builder:
    """Makes JSON values of nodes. A key is always text, so `on` is not true."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._checked: set[int] = set()

    def build(self, node: yaml.Node, field: str, expected: Any) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, field, expected)
        if node.tag not in _COLLECTIONS:
            self._refuse_tag(node, field)
        if isinstance(node, yaml.SequenceNode):
            return list(self._items(node, field, shapes.of_item(expected)))
        built = {}
        for name, (key, value) in self._pairs(node, field).items():
            own = self._note_line(field, name, key)
            built[name] = self.build(value, own, shapes.of_value(expected, name))
        return built

    def _items(self, node: yaml.Node, field: str, expected: Any) -> Iterator[Any]:
        for index, item in enumerate(node.value):
            own = self._note_line(field, index, item)
            yield (built := self.build(item, own, expected))
            # A secret's path has the name of its step, question or host for the index.
            if isinstance(built, dict) and (name := built.get("name") or built.get("hostname")):
                self._note_line(field, name if isinstance(name, str) else index, item)

    def _note_line(self, field: str, key: str | int, node: yaml.Node) -> str:
        """Returns the path of the value, or of its holder if that would be too long to keep."""
        if len(own := join(field, key)) > _LONGEST_PATH:
            return field
        self._document.lines[own] = node.start_mark.line + 1
        return own

    def _pairs(self, node: yaml.Node, field: str) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """With what `<<` merges in. An anchor's faults are told once."""
        refuse = self._refuse if id(node) not in self._checked else lambda *_: None
        self._checked.add(id(node))
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                refuse(key, field, "A key must be text. Quote a value that starts with {{.")
                continue
            if first := own.get(key.value):
                message = f"This key is repeated: it is on line {first[0].start_mark.line + 1} too."
                refuse(key, join(field, key.value), message)
            own[key.value] = key, value
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        if "<<" in own and own["<<"][0].tag == _MERGE:
            key, value = own.pop("<<")
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if isinstance(source, yaml.MappingNode):
                    merged |= {
                        k: v for k, v in self._pairs(source, field).items() if k not in merged
                    }
                else:
                    refuse(key, field, "`<<` takes an object, or a list of objects.")
        return merged | own

    def _scalar(self, node: yaml.ScalarNode, field: str, expected: Any) -> Any:
        typed = node.value
        if node.tag in KEY_OF_TAG:
            return {KEY_OF_TAG[node.tag]: unindented(typed)}
        if node.tag == _NULL:
            return None
        if node.tag in _TYPED and not shapes.takes_only_text(expected):
            with suppress(ValueError, LookupError):
                value = SafeConstructor().construct_object(node)
                # As numbers, 1.10 and 012345 would become 1.1 and 5349.
                is_whole = str(value) == typed or _WITH_EXPONENT.fullmatch(typed)
                if isinstance(value, bool) or (is_whole and abs(value) != math.inf):
                    return value
        elif node.tag not in _TEXT | _TYPED:
            self._refuse_tag(node, field)
        return typed

    def _refuse_tag(self, node: yaml.Node, field: str) -> None:
        # The tag is not repeated: it may be a password that starts with !.
        message = "Only the tags !vault and !unsafe are known, on text. Quote what starts with !."
        self._refuse(node, field, message)

    def _refuse(self, node: yaml.Node, field: str, message: str) -> None:
        self._document.lines.setdefault(field, node.start_mark.line + 1)
        self._document.refuse(field, message)

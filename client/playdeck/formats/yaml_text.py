"""Reading YAML as JSON values, and writing those for Ansible or for a person."""

import json
import re
from contextlib import suppress
from typing import Any

import yaml

from playdeck.formats.vaulted import KEY_OF_TAG, VAULT_KEY, is_marked, unindented

QUICK_LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
QUICK_DUMPER: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)

_TEXT = "tag:yaml.org,2002:str"
# Every other character is changed or refused when a block is read.
_FITS_A_BLOCK = re.compile(
    "[\t\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]*"
)
# PyYAML quotes what it would misread itself. An editor may go by another version of YAML.
_MAY_NOT_BE_TEXT = re.compile(r"[-+]?\.?\d[\d_]*\.?\d*([eE][-+]?\d+)?|0o[0-7]+|[yYnN]")
_SHORT_LIST = 60


def _construct_marked(loader: yaml.SafeLoader, node: Any) -> dict[str, Any]:
    return {KEY_OF_TAG[node.tag]: loader.construct_scalar(node)}


class _JsonValues(yaml.SafeLoader):
    """Keeps a date as the text that was typed, and a key as text, as JSON would."""

    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": yaml.SafeLoader.construct_yaml_str,
        "tag:yaml.org,2002:binary": yaml.SafeLoader.construct_undefined,
        "tag:yaml.org,2002:set": yaml.SafeLoader.construct_undefined,
        **dict.fromkeys(KEY_OF_TAG, _construct_marked),
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return {str(key): each for key, each in super().construct_mapping(node, deep).items()}


def load_values(text: str) -> Any:
    """Of JSON or YAML. Raises YAMLError or ValueError."""
    try:
        with suppress(ValueError):
            return json.loads(text)
        return yaml.load(text, Loader=_JsonValues)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _represent_for_ansible(dumper: Any, value: dict[str, Any]) -> Any:
    if not is_marked(value):
        return dumper.represent_dict(value)
    ((key, text),) = value.items()
    if key == VAULT_KEY:
        return dumper.represent_scalar("!vault", text, style="|")
    # With the tag, Ansible would read the text "007" as a number.
    may_be_template = "{" in text or text.startswith("#jinja2:")
    return (
        dumper.represent_scalar("!unsafe", text) if may_be_template else dumper.represent_str(text)
    )


_ForAnsible: Any = type("ForAnsible", (QUICK_DUMPER,), {})
_ForAnsible.add_representer(dict, _represent_for_ansible)


def dump_yaml(document: Any, dumper: Any = _ForAnsible) -> str:
    """By default for Ansible: a value that JSON marks gets its tag."""
    return yaml.dump(document, Dumper=dumper, allow_unicode=True, sort_keys=False, width=10**9)


class _Tidy(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def choose_scalar_style(self) -> Any:
        """PyYAML would give up a block for a tab, or for a space at the end of a line."""
        usual = super().choose_scalar_style()
        event: Any = self.event
        return "|" if event.style == "|" and not self.simple_key_context else usual

    def determine_block_hints(self, text: str) -> Any:
        # After a leading tab, libyaml cannot tell the indentation by itself.
        return super().determine_block_hints(re.sub(r"^\t", " ", text))

    def represent_text(self, text: str) -> yaml.Node:
        if not _FITS_A_BLOCK.fullmatch(text):
            return self.represent_scalar(_TEXT, text, '"')
        if "\n" in text:
            return self.represent_scalar(_TEXT, text, "|")
        return self.represent_scalar(_TEXT, text, "'" if _MAY_NOT_BE_TEXT.fullmatch(text) else None)

    def represent_items(self, items: list[Any]) -> yaml.Node:
        are_words = all(isinstance(each, str) and re.fullmatch(r"[\w./-]+", each) for each in items)
        is_short = are_words and sum(len(each) + 2 for each in items) <= _SHORT_LIST
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_short)

    def represent_object(self, value: dict[str, Any]) -> yaml.Node:
        vault = value.get(VAULT_KEY) if is_marked(value) else None
        if vault and vault == unindented(vault) and _FITS_A_BLOCK.fullmatch(vault):
            return self.represent_scalar("!vault", vault, "|")
        return self.represent_dict(value)


_Tidy.add_representer(str, _Tidy.represent_text)
_Tidy.add_representer(list, _Tidy.represent_items)
_Tidy.add_representer(dict, _Tidy.represent_object)


def as_tidy_yaml(document: Any) -> str:
    """As a person would write it."""
    return dump_yaml(document, _Tidy)

"""Writing a document as YAML that a person would commit."""

import re
from typing import Any

import yaml

from playdeck.formats.vaulted import VAULT_KEY, is_marked, unindented

_TEXT = "tag:yaml.org,2002:str"
# Every other character is changed or refused when a block is read.
_FITS_A_BLOCK = re.compile(
    "[\t\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]*"
)
# PyYAML quotes what it would misread itself. An editor may go by another version of YAML.
_MAY_NOT_BE_TEXT = re.compile(r"[-+]?\.?\d[\d_]*\.?\d*([eE][-+]?\d+)?|0o[0-7]+|[yYnN]")
_SHORT_LIST = 60


class _Dumper(yaml.SafeDumper):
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


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(list, _Dumper.represent_items)
_Dumper.add_representer(dict, _Dumper.represent_object)


def as_tidy_yaml(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=10**9)

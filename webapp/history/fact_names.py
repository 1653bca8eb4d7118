"""How a request names facts, and filters on them."""

from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from webapp.core.reading.fields import CommaSeparated
from webapp.history.fact_storing import PREFIX

_MOST = 30
_LONGEST_NAME = 200


class FactPath(NamedTuple):
    fact: str
    keys: list[str]

    @classmethod
    def of(cls, name: str) -> "FactPath":
        fact, *keys = name.removeprefix(PREFIX).split(".")
        return cls(fact, keys)

    def within(self, value: Any) -> Any:
        """The part of the fact's value that the keys lead to, or None."""
        for key in self.keys:
            if isinstance(value, list) and is_position(key) and int(key) < len(value):
                value = value[int(key)]
            else:
                value = value.get(key) if isinstance(value, dict) else None
        return value


def is_position(key: str) -> bool:
    return key.isascii() and key.isdigit() and len(key) < 9


def split_filter(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(), value.strip()


def checked_name(name: str) -> str:
    is_plain = name.isprintable() and not set(name) & set('"\\=,')
    if not (is_plain and all(name.removeprefix(PREFIX).split(".")) and len(name) <= _LONGEST_NAME):
        raise ValueError(
            f"“{name[:_LONGEST_NAME]}” is not the name of a fact. "
            "A name looks like kernel or default_ipv4.address."
        )
    return name


def _filled(texts: list[str]) -> list[str]:
    kept = list(dict.fromkeys(filter(None, map(str.strip, texts))))
    if len(kept) > _MOST:
        raise ValueError(f"Give at most {_MOST}.")
    return kept


def _names(texts: list[str]) -> list[str]:
    return [checked_name(name) for name in _filled(texts)]


def _filters(texts: list[str]) -> list[str]:
    for text in _filled(texts):
        if "=" not in text:
            raise ValueError("Give a fact and its value, such as distribution=Debian.")
        checked_name(split_filter(text)[0])
    return _filled(["=".join(split_filter(text)) for text in _filled(texts)])


FactNames = Annotated[list[str], CommaSeparated, AfterValidator(_names)]
FactFilters = Annotated[list[str], AfterValidator(_filters)]

"""Masking what Ansible decrypts from a user's vault: whole files and inline values alike."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import yaml

from webapp.common.masking import Reach, reach_of
from webapp.worker.inside import found_secrets
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPED = tuple(f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float"))
_NO_VALUE = ("!vault", "!vault-encrypted", "tag:yaml.org,2002:null")
_ASSIGNED = re.compile(r"""=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|(\S+))""")


def install(own_password: bytes) -> None:
    """`own_password` opens the files that playdeck has vaulted, whose secrets it knows already."""

    @around(Change.VAULT_CONTENT)
    def decrypt(original: Any, *arguments: Any, **keywords: Any) -> Any:
        content, _, secret = opened = original(*arguments, **keywords)
        if secret.bytes != own_password:
            found_secrets.add(secrets_in(bytes(content)))
        return opened

    @around(Change.ANSIBLES_OWN_MASKING)
    def register(original: Any, masker: Any, secrets: Iterable[str]) -> None:
        found_secrets.add(secrets := list(secrets))
        original(masker, [each for each in secrets if reach_of(each) is Reach.ANYWHERE])


def secrets_in(content: bytes) -> Iterator[str]:
    """Nothing says whether this is a file of variables, some other file, or one inline value."""
    text = content.decode(json.detect_encoding(content), "replace")
    if "\0" in text:  # A binary file, which Ansible never prints as it is.
        return
    try:
        document = yaml.compose(text, _LOADER)
    except (yaml.YAMLError, RecursionError):
        document = None
    is_data = isinstance(document, yaml.CollectionNode)
    if is_data:
        yield from _values(document, set())
    if not is_data or "\n" not in text.strip():
        yield text  # The masker also hides each of its lines.
    if not is_data:
        yield from _assigned_in(text)


def _assigned_in(text: str) -> Iterator[str]:
    """The values of `name=value` and `name: value`, as INI and .env files have them."""
    for line in text.splitlines():
        yield from (line.partition(sign)[2].strip() for sign in ("=", ": "))
        yield from (value for found in _ASSIGNED.findall(line) for value in found)


def _values(node: Any, seen: set[int]) -> Iterator[str]:
    if id(node) in seen:  # An alias.
        return
    seen.add(id(node))
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from _assigned_in(str(key.value))  # Such a file may also read as YAML.
            yield from _values(value, seen)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _values(item, seen)
    elif node.tag not in _NO_VALUE:
        yield node.value
        if node.tag in _TYPED:  # `yes` is printed as True, and `0x10` as 16.
            with suppress(ValueError, LookupError):
                yield str(yaml.constructor.SafeConstructor().construct_object(node))

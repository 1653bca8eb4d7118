"""Ansible's marked text: a vault, as a whole file or as one value, and text marked as unsafe."""

from typing import Any

VAULT_KEY, UNSAFE_KEY = "__ansible_vault", "__ansible_unsafe"
KEY_OF_TAG = {"!vault": VAULT_KEY, "!vault-encrypted": VAULT_KEY, "!unsafe": UNSAFE_KEY}
"""YAML marks a value with the tag, and JSON with an object that has only the key."""


def is_vaulted(text: str) -> bool:
    return text.lstrip().startswith("$ANSIBLE_VAULT;")


def unindented(text: str) -> str:
    """Ansible knows a vault only by its very first characters. Other text stays as it is."""
    if not is_vaulted(text):
        return text
    return "".join(f"{line.strip()}\n" for line in text.strip().split("\n"))


def is_marked(value: Any) -> bool:
    """Whether this is one such value in JSON."""
    if not isinstance(value, dict) or len(value) != 1:
        return False
    ((key, text),) = value.items()
    return isinstance(text, str) and (key == UNSAFE_KEY or (key == VAULT_KEY and is_vaulted(text)))

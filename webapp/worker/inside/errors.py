"""Naming the cause when Ansible cannot go on."""

import re
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from ansible._internal._datatag._tags import Origin
from ansible.errors import AnsibleError
from ansible.utils.display import Display

from webapp.common.escapes import without_colours
from webapp.rundir.vocabulary import Reason
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name
from webapp.worker.inside.quoting import without_inventory_text, without_secrets

_VAULT_TROUBLE = ("Decryption failed", "no vault secrets", "vault password file")


class _BadInventory(AnsibleError):
    pass


def explain_bad_inventories() -> None:
    """Ansible's own error names no cause: that is in the warnings before it."""
    causes: list[str] = []
    is_parsing = False

    @around(Change.BAD_INVENTORY_CAUSE)
    def note_cause(original: Any, display: Display, *arguments: Any, **keywords: Any) -> Any:
        if not is_parsing:
            return original(display, *arguments, **keywords)
        call = by_name(original, display, *arguments, **keywords).arguments
        causes.append(describe(call["exception"], without_inventory_text))
        return display.warning(" ".join(filter(None, [call["msg"], causes[-1]])))

    @around(Change.BAD_INVENTORY)
    def parse_sources(original: Any, *arguments: Any, **keywords: Any) -> None:
        nonlocal is_parsing
        causes.clear()
        is_parsing = True
        try:
            original(*arguments, **keywords)
        except AnsibleError as error:
            cause = " ".join(causes) or describe(error, without_inventory_text)
            # All that Ansible's INI reader has to say about `[web` or `web[1:3`.
            cause = re.sub(r"not enough values to unpack \(.*?\)", "a [ has no ]", cause)
            raise _BadInventory(f"The inventory cannot be read. {cause}") from None
        finally:
            is_parsing = False


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def describe(error: BaseException, unquote: Callable[[str], str] = without_secrets) -> str:
    message = unquote(without_colours(str(error)))
    for each in _chain(error):
        source = getattr(each, "obj", None)
        origin = source if hasattr(source, "line_num") else _origin_of(source)
        if origin and origin.path and (line := origin.line_num or _line_in_ini(each)):
            return f"{message} ({origin.path}, line {line})"
    return message


def _line_in_ini(error: BaseException) -> int | None:
    """Ansible's INI reader quotes the line, and drops its number. Its frame still has both."""
    for frame, _ in traceback.walk_tb(getattr(error.__cause__, "__traceback__", None)):
        line, lines = frame.f_locals.get("line"), frame.f_locals.get("lines")
        if (
            frame.f_code.co_name == "_parse"
            and isinstance(lines, list)
            and "decl" not in frame.f_locals
        ):
            return next((n for n, each in enumerate(lines, 1) if each.strip() == line), None)
    return None


def reason_for(error: AnsibleError, message: str) -> Reason:
    if any(sign in message for sign in _VAULT_TROUBLE):
        return Reason.BAD_CREDENTIAL
    if isinstance(error, _BadInventory):
        return Reason.BAD_INVENTORY
    if "leaves us with no hosts" in message:
        return Reason.NO_HOSTS_MATCHED
    return Reason.SYNTAX


def _origin_of(value: Any) -> Any:
    return None if value is None else Origin.get_tag(value)

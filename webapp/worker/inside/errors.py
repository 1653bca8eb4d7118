"""Naming the cause when Ansible cannot go on."""

import os
import re
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display
from ansible.utils.vars import load_extra_vars

from webapp.common.escapes import without_colours
from webapp.rundir.vocabulary import Reason
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name
from webapp.worker.inside.quoting import without_inventory_text, without_secrets
from webapp.worker.inside.versions import place_of, words_of

_VAULT_TROUBLE = ("Decryption failed", "no vault secrets", "vault password file")
_PARSING_FAILURE = re.compile(
    r"\s*\* (?P<start>Failed to parse .*? plugin: )(?P<cause>.*)", re.DOTALL
)
_LONGEST_SAID = 600
# Not a file that is only marked as executable.
_OF_A_SCRIPT = re.compile(r"Inventory script (returned|result|\(.*\) had an)|executable inventory")
_PLACE_IN_TEXT = re.compile(r"appears to be in '(.*?)': line (\d+)|^(/.*?):(\d+): ")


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
        error = call["exception"]
        causes.append(f"{describe(error, without_inventory_text)} {_said_by_script(error)}".strip())
        return display.warning(" ".join(filter(None, [call["msg"], causes[-1]])))

    @around(Change.BAD_INVENTORY_WARNING)
    def note_warning(original: Any, display: Display, msg: str, *more: Any, **keywords: Any) -> Any:
        if is_parsing and (failure := _PARSING_FAILURE.match(str(msg))):
            cause = _as_one_cause(failure["cause"])
            causes.append(cause)
            msg = f"{failure['start']}{cause}"
        return original(display, msg, *more, **keywords)

    @around(Change.BAD_INVENTORY)
    def parse_sources(original: Any, inventory: Any, *arguments: Any, **keywords: Any) -> None:
        nonlocal is_parsing
        _read_variable_files(inventory._loader)
        causes.clear()
        is_parsing = True
        try:
            original(inventory, *arguments, **keywords)
        except AnsibleError as error:
            # Every YAML file is first tried as a plugin's configuration.
            telling = [each for each in causes if "no root 'plugin' key" not in each]
            # A script is also tried as INI, which says nothing of why it failed.
            telling = [each for each in telling if _OF_A_SCRIPT.search(each)] or telling
            cause = " ".join(telling or causes) or describe(error, without_inventory_text)
            cause = _why_no_script(_source_in(error), telling) or cause
            # All that Ansible's INI reader has to say about `[web` or `web[1:3`.
            cause = re.sub(r"not enough values to unpack \(.*?\)", "a [ has no ]", cause)
            start = _stray_file_advice(error, inventory._sources) or "The inventory cannot be read."
            raise _BadInventory(f"{start} {cause}") from None
        finally:
            is_parsing = False
        # Ansible falls back on INI, which takes a piece of JSON for a host, password and all.
        if any(str(name).startswith("{") for name in inventory.hosts):
            raise _BadInventory(
                "The inventory cannot be read. One of its files starts like JSON, but is not "
                "valid JSON. Look for a missing comma, quote or bracket."
            )


def _said_by_script(error: BaseException) -> str:
    for each in _chain(error):
        start, _, said = str(getattr(each, "_help_text", None) or "").partition("\n")
        if start.startswith("Standard error from inventory script"):
            return f"It said: {without_secrets(said.strip()[-_LONGEST_SAID:])}"
    return ""


def _read_variable_files(loader: Any) -> None:
    """Each inventory plugin reads them, and would take their fault for that of its own file."""
    try:
        load_extra_vars(loader)
    except AnsibleError as error:
        raise AnsibleError(f"A file of variables cannot be read. {describe(error)}") from None


def _as_one_cause(warning: str) -> str:
    """What `describe` makes of an error, for an Ansible that only warns of it."""
    words = without_inventory_text(words_of(Exception(warning)))
    place = _PLACE_IN_TEXT.search(warning)
    return f"{words} ({place[1] or place[3]}, line {place[2] or place[4]})" if place else words


def _source_in(error: AnsibleError) -> str:
    return str(error).partition("parse inventory source ")[2].strip()


def _why_no_script(path: str, causes: list[str]) -> str | None:
    """For a file that starts like a script. Ansible tries that before INI."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        if not (first := file.readline(500)).startswith(b"#!"):
            return None
    if not os.access(path, os.X_OK):
        return f"{path} is a script, but is not executable. Mend that with `chmod +x`."
    if first.endswith(b"\r\n"):
        return f"The script {path} has Windows line ends, with which it cannot be started."
    return causes[0] if causes else None


def _stray_file_advice(error: AnsibleError, sources: list[str]) -> str | None:
    """For a file that is only read because it lies in an inventory's folder."""
    path = _source_in(error)
    if not any(path.startswith(os.path.abspath(each) + "/") for each in sources):
        return None
    pattern = re.escape(os.path.basename(path))
    return (
        f"{path} is in an inventory's folder, and cannot be read as an inventory. If it is not "
        f"one, move it, or add `inventory_ignore_patterns = ^{pattern}$` under [defaults] in "
        "ansible.cfg."
    )


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def describe(error: BaseException, unquote: Callable[[str], str] = without_secrets) -> str:
    message = unquote(without_colours(words_of(error)))
    for each in _chain(error):
        path, line = place_of(getattr(each, "obj", None))
        if path and (line := line or _line_in_ini(each)):
            return f"{message} ({path}, line {line})"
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
    if message.startswith("the playbook:") and message.endswith("could not be found"):
        return Reason.BAD_PROJECT
    if "leaves us with no hosts" in message:
        return Reason.NO_HOSTS_MATCHED
    return Reason.SYNTAX

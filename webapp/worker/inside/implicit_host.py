"""`localhost` names the server though no inventory has it. A launch's text must not choose it.

Ansible trusts only text that is written in a file, so a trusted `localhost` is the playbook's own.
One that was computed is worked out again, as if the launch had given no text. If that still comes
to the server, it was the playbook's own choice too.
"""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar

from webapp.common.ansible_names import LOCALHOST
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name
from webapp.worker.inside.versions import may_be_templated

_TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*%\}", re.DOTALL)
_PICKED = re.compile(r"\{\{\s*(\w+)\[(\w+)\]\s*\}\}")
_AS_A_HOST = re.compile(rf"(?<![\w.!-])(?<!hostvars\[['\"])(?:{LOCALHOST.pattern})(?![\w.-])")
_ANSIBLES_OWN = re.compile(r"ansible_(?!loop)|inventory_|groups$|group_names$|vars$")
_ADVICE = (
    "the server itself, which is not in the inventory, and text from this launch may have chosen "
    "it. Give a host of the inventory. To allow the server, make it one of a question's choices."
)

_own_values: dict[str, Any] = {}
"""The variables that hold the launch's text, and what each would be without it."""
_typed: list[str] = []
"""The answers to prompts."""


def note_answer(answer: str) -> None:
    if answer:
        _typed.append(answer)


def note_prompted_variable(name: str, answer: str, default: Any) -> None:
    if answer and answer != default:
        _own_values[name] = default


def install(answered: dict[str, Any] | None) -> None:
    """None is from a job that an earlier release queued, with an answer that names the server."""
    _own_values.update(answered or {})

    @around(Change.LOCALHOST_GUARD)
    def batches(original: Any, executor: Any, play: Any) -> Any:
        found = original(executor, play)
        is_on_server = any(host.implicit for batch in found for host in batch)
        if is_on_server:
            manager = executor._variable_manager
            # `_ds` is the play as it was written, before its `hosts` were templated.
            written, variables = play._ds.get("hosts"), manager.get_vars(play=play)
            if _is_written(play.hosts, variables):
                return found
            if answered is None or _is_chosen(written, manager, variables, doubt_facts=True):
                raise AnsibleError(f"A variable puts this play on {_ADVICE}")
        return found

    @around(Change.DELEGATION_GUARD)
    def delegate(original: Any, manager: Any, *arguments: Any, **keywords: Any) -> Any:
        _, name = found = original(manager, *arguments, **keywords)
        is_on_server = name and getattr(manager._inventory.get_host(name), "implicit", False)
        if is_on_server:
            call = by_name(original, manager, *arguments, **keywords).arguments
            variables = call["variables"]
            if _is_written([name], variables):
                return found
            # Playbooks often delegate to a fact that they have computed themselves.
            doubt_facts = _text_names_server(variables)
            if _is_chosen(call["task"].delegate_to, manager, variables, doubt_facts):
                raise AnsibleError(f"A variable delegates this task to {_ADVICE}")
        return found


def _is_written(patterns: list[Any], variables: Any) -> bool:
    def names_server(text: Any) -> bool:
        return bool(may_be_templated(text) and _AS_A_HOST.search(text))

    # Ansible also trusts its command line, and so a launch's limit.
    given = (variables.get(name) for name in _own_values)
    return any(map(names_server, patterns)) and not any(map(names_server, given))


def _is_chosen(written: Any, manager: Any, variables: Any, doubt_facts: bool) -> bool:
    """Whether the launch's text may be why `written` has come to the server."""
    source = ",".join(map(str, written)) if isinstance(written, list) else str(written)
    has_input = bool(_own_values or _typed)
    if not has_input or not _TEMPLATE.search(source):
        return False
    # Before 2.19, Ansible marks as unsafe even a written value that an answer has only picked.
    if picked := _PICKED.fullmatch(source):
        with suppress(LookupError, TypeError):
            if _is_written([variables[picked[1]][variables[picked[2]]]], variables):
                return False
    # As in "{{ web }},localhost", and in "{{ 'localhost' if target == 'here' else target }}".
    outside_templates = _TEMPLATE.sub("x", source)
    if _AS_A_HOST.search(outside_templates if _text_names_server(variables) else source):
        return False
    left_out = {*_own_values, "vars"}
    if doubt_facts:
        left_out |= {"hostvars", *_computed(variables, kept=manager.extra_vars)}
    own = {name: value for name, value in variables.items() if name not in left_out}
    facts = own.get("ansible_facts", {})  # `set_fact` with `cacheable` puts a copy here.
    own["ansible_facts"] = {name: value for name, value in facts.items() if name not in left_out}
    own |= {name: value for name, value in _own_values.items() if value is not None}
    try:
        return not _AS_A_HOST.search(str(Templar(manager._loader, own).template(written)))
    except AnsibleError:
        return True


def _computed(variables: Any, kept: Container[str]) -> Iterator[str]:
    """The variables that an answer may have been copied into: facts, results and loops' items."""
    for name, value in variables.items():
        if name not in kept and not _ANSIBLES_OWN.match(name) and _has_untrusted_text(value):
            yield name


def _has_untrusted_text(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_untrusted_text, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and not may_be_templated(value)


def _text_names_server(variables: Any) -> bool:
    texts = [*_typed, *(str(variables.get(name)) for name in _own_values)]
    return any(LOCALHOST.search(re.sub(r"[\s_-]", "", text.lower())) for text in texts)

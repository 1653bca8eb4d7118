"""`localhost` names the server though no inventory has it. A launch's text must not choose it.

When a template in `hosts` or `delegate_to` comes to the server, it is worked out again as if the
launch had given no text. If it still comes to the server, that was the playbook's own choice.
"""

import re
from collections.abc import Iterable
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar

from webapp.common.ansible_names import LOCALHOST
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name

_TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*%\}", re.DOTALL)
_AS_A_HOST = re.compile(rf"(?<![\w.!-])(?<!hostvars\[['\"])(?:{LOCALHOST.pattern})(?![\w.-])")
_ADVICE = (
    "the server itself, which is not in the inventory, and text from this launch may have chosen "
    "it. Give a host of the inventory."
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
        if any(host.implicit for batch in found for host in batch):
            # `_ds` is the play as it was written, before its `hosts` were templated.
            written = play._ds.get("hosts")
            variables = executor._variable_manager.get_vars(play=play)
            # Through `hostvars` an earlier play can pass an answer on, in any disguise.
            if _is_chosen(written, executor._loader, variables, ["hostvars"], answered is None):
                raise AnsibleError(f"A variable puts this play on {_ADVICE}")
        return found

    @around(Change.DELEGATION_GUARD)
    def delegate(original: Any, manager: Any, *arguments: Any, **keywords: Any) -> Any:
        _, name = found = original(manager, *arguments, **keywords)
        if name and getattr(manager._inventory.get_host(name), "implicit", False):
            call = by_name(original, manager, *arguments, **keywords).arguments
            variables = call["variables"]
            # Playbooks often delegate to a fact or a loop's item of their own. So those are
            # doubted only when the launch's text names the server.
            facts = manager._nonpersistent_fact_cache.get(variables.get("inventory_hostname"), {})
            items = ["item", variables.get("ansible_loop_var")]
            doubted = ["hostvars", *facts, *items] if _text_names_server(variables) else []
            if _is_chosen(call["task"].delegate_to, manager._loader, variables, doubted):
                raise AnsibleError(f"A variable delegates this task to {_ADVICE}")
        return found


def _is_chosen(
    written: Any, loader: Any, variables: Any, doubted: Iterable[str], is_named: bool = False
) -> bool:
    """Whether the launch's text may be why `written` has come to the server."""
    source = ",".join(map(str, written)) if isinstance(written, list) else str(written)
    if not _TEMPLATE.search(source) or _AS_A_HOST.search(_TEMPLATE.sub("x", source)):
        return False
    if is_named:
        return not _AS_A_HOST.search(source)
    if not (_own_values or _typed):
        return False
    # As in "{{ 'localhost' if target == 'here' else target }}".
    if _AS_A_HOST.search(source) and not _text_names_server(variables):
        return False
    left_out = {*_own_values, *doubted, "vars"}
    own = {name: value for name, value in variables.items() if name not in left_out}
    own |= {name: value for name, value in _own_values.items() if value is not None}
    try:
        return not _AS_A_HOST.search(str(Templar(loader, own).template(written)))
    except AnsibleError:
        return True


def _text_names_server(variables: Any) -> bool:
    texts = [*_typed, *(str(variables.get(name)) for name in _own_values)]
    return any(LOCALHOST.search(text.lower()) for text in texts)

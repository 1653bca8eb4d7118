"""Telling which of a dry run's results say nothing about a real run."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from webapp.rundir.vocabulary import Doubt, ResultStatus
from webapp.worker.inside.versions import VERSION, TaskResult

_NAME = re.compile(r"[A-Za-z_]\w*")
_TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_INCLUDED = re.compile(r"""\{%[-+ ]*(?:include|import|from|extends) +["']([^"']+)""")
_NO_INPUT = {"name", "when", "ignore_errors", "check_mode", "diff", "failed_when", "changed_when"}
_HOLD_NO_TEMPLATE = {"hostvars", "vars", "groups", "ansible_facts"}


class Foresight:
    def __init__(self, manager: Any) -> None:
        self._manager = manager
        self._unreal = {"ansible_check_mode"}
        """The variables that may be otherwise in a real run."""

    def doubt(self, play: Any, parts: TaskResult, status: ResultStatus) -> Doubt | None:
        task, host, body = parts
        items = body.get("results")
        turns = [body, *(e for e in items if isinstance(e, Mapping))] if _is_list(items) else [body]
        conditions = [each["false_condition"] for each in turns if "false_condition" in each]
        conditions += task.when if "censored" in body else []
        written = {k: v for k, v in (task._ds or {}).items() if k not in _NO_INPUT}
        if is_skipped := status is ResultStatus.SKIPPED:
            written = {k: v for k, v in written.items() if k == "loop" or k.startswith("with_")}
        elif str(task.action).endswith("template"):
            written["its source"] = self._source_of(task)
        is_swayed = self._is_swayed(play, task, host, [*conditions, *_templates_in(written)])
        if is_swayed and str(task.action).endswith("set_fact"):
            self._unreal.update(task.args)
        lacks_check_mode = (is_skipped and not conditions) or any(
            each.get("skipped") and "false_condition" not in each for each in turns[1:]
        )
        if task.register and (is_swayed or lacks_check_mode):
            self._unreal.update(_NAME.findall(str(task.register)))
        if task.notify and (is_swayed or self._is_swayed(play, task, host, task.changed_when)):
            return Doubt.MAY_NOTIFY
        if is_swayed:
            return Doubt.DEPENDS_ON_DRY_RUN
        # Only from 2.19 on does a result show that `failed_when` has passed over a failure.
        has_own_verdict = task.changed_when or (task.failed_when and VERSION < (2, 19))
        return Doubt.OVERRULED if has_own_verdict and status is ResultStatus.OK else None

    def cuts_short(self, play: Any, meta_task: Any, hosts: list[str]) -> list[str]:
        """The hosts on which a real run might go on past this `meta`."""
        if not (meta_task.when and "end_" in str(meta_task.args)):
            return []
        find = self._manager.get_inventory().get_host
        return [h for h in hosts if self._is_swayed(play, meta_task, find(h), meta_task.when)]

    def _source_of(self, task: Any) -> str:
        """With the templates that it includes."""
        find = partial(self._manager.get_loader().path_dwim_relative_stack, task.get_search_path())
        unread, texts = [str(task.args.get("src"))], {}
        while unread:
            with suppress(AnsibleError, OSError):
                if (name := unread.pop()) not in texts:
                    texts[name] = Path(find("templates", name)).read_text(errors="replace")
                    unread += _INCLUDED.findall(texts[name])
        return "".join(texts.values())

    def _is_swayed(self, play: Any, task: Any, host: Any, expressions: list[Any]) -> bool:
        names = {name for each in expressions for name in _NAME.findall(str(each))}
        if not names or names & self._unreal:
            return bool(names)
        try:
            variables = self._manager.get_variable_manager().get_vars(play, host, task)
        except AnsibleError:
            return True
        unread = names - _HOLD_NO_TEMPLATE
        while unread:
            found = {*_NAME.findall(" ".join(_templates_in(variables.get(unread.pop()))))}
            unread |= found - names - _HOLD_NO_TEMPLATE
            names |= found
        return bool(names & self._unreal)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _templates_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from _TEMPLATE.findall(value) if "{" in value else ()
    elif isinstance(value, dict) or _is_list(value):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _templates_in(each)

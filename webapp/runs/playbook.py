"""The playbook of a request that names no file, so that every run takes the same path."""

import json
import re
from typing import Any

import yaml

from playdeck.formats.vaulted import is_vaulted
from playdeck.formats.yaml_text import dump_yaml
from webapp.core.problems import Invalid
from webapp.core.reading.documents import as_data, compose_yaml
from webapp.core.reading.fields import words
from webapp.rundir.layout import TASKS
from webapp.runs.request import RunRequest

PLAYBOOK = "playdeck-playbook.yml"

_TASK_LISTS = ("tasks", "pre_tasks", "post_tasks", "handlers", "block", "rescue", "always")
_OPTION = re.compile(r"(^|\s)(chdir|creates|removes|executable|stdin\w*|strip_empty_ends)=")
_NOT_TEXT = ("!vault", "tag:yaml.org,2002:null")


def generate_playbook(request: RunRequest) -> dict[str, str]:
    """Return the files, by name. `PLAYBOOK` is the one to run."""
    if request.plays is not None:
        return {PLAYBOOK: _as_yaml(request.plays, "plays")}
    hosts = words(request.hosts)
    play: dict[str, Any] = {"hosts": hosts, "gather_facts": request.gather_facts}
    play |= request.model_dump(include={"serial", "max_fail_percentage"}, exclude_none=True)
    if request.tasks is not None:
        play["tasks"] = [{"import_tasks": TASKS}]
        return {PLAYBOOK: dump_yaml([play]), TASKS: _as_yaml(request.tasks, "tasks")}

    args = request.args or {}
    if request.literal_args and _is_only_a_command(request):
        args = {"cmd": args}  # Ansible cannot split free-form text with a lone {{ or quote in it.
    task: dict[str, Any] = {str(request.module): as_data(args) if request.literal_args else args}
    if request.async_seconds:
        task["async"] = request.async_seconds
    if request.poll is not None:
        task["poll"] = request.poll
    play["tasks"] = [task]
    return {PLAYBOOK: json.dumps([play]) if request.literal_args else dump_yaml([play])}


def _is_only_a_command(request: RunRequest) -> bool:
    takes_a_command = str(request.module).removeprefix("ansible.builtin.") in ("shell", "command")
    return takes_a_command and isinstance(request.args, str) and not _OPTION.search(request.args)


def name_of_plays(plays: str | list[dict[str, Any]]) -> str:
    """The first play's name, or else its first task and its hosts."""
    play = _first(plays if isinstance(plays, list) else compose_yaml(plays, "plays"))
    if name := _text(_entry(play, "name")):
        return name
    tasks = _items(_entry(play, "pre_tasks")) + _items(_entry(play, "tasks"))
    what = _text(_entry(_first(tasks), "name")) or "playbook"
    patterns = _entry(play, "hosts")
    hosts = ",".join(filter(None, map(_text, _items(patterns) or [patterns])))
    return f"{what} on {hosts}" if hosts else what


# These read JSON values and YAML nodes alike, and find nothing in one of the wrong type.
def _items(value: Any) -> list[Any]:
    if isinstance(value, yaml.SequenceNode):
        return list(value.value)
    return value if isinstance(value, list) else []


def _first(value: Any) -> Any:
    return next(iter(_items(value)), None)


def _entry(value: Any, key: str) -> Any:
    if isinstance(value, yaml.MappingNode):
        return next((each for name, each in value.value if name.value == key), None)
    return value.get(key) if isinstance(value, dict) else None


def _text(value: Any) -> str:
    if isinstance(value, yaml.ScalarNode) and value.tag not in _NOT_TEXT:
        value = value.value
    return value if isinstance(value, str) and value.strip() else ""


def _as_yaml(given: str | list[dict[str, Any]], field: str) -> str:
    wanted = f"Give a list of {field}; in YAML each starts with a dash."
    if isinstance(given, list):
        if not given:
            raise Invalid(field, f"This is empty. {wanted}")
        return dump_yaml([_modernised(each) for each in given])
    if is_vaulted(given):
        return given
    document = compose_yaml(given, field)
    if document is None or not document.value:
        raise Invalid(field, f"This is empty. {wanted}")
    if not isinstance(document, yaml.SequenceNode):
        raise Invalid(field, wanted)
    for item in document.value:
        if not isinstance(item, yaml.MappingNode):
            line = item.start_mark.line + 1
            raise Invalid(field, f"The item at line {line} must be a mapping, such as `name: ...`.")
    return given


def _modernised(item: Any) -> Any:
    """Rewrite `{"action": {"module": ..., "args": ...}}`, which Ansible means to drop."""
    if not isinstance(item, dict):
        return item
    item = {
        key: [_modernised(each) for each in value]
        if key in _TASK_LISTS and isinstance(value, list)
        else value
        for key, value in item.items()
    }
    action = item.get("action")
    if isinstance(action, dict) and action.keys() - {"args"} == {"module"}:
        module = action["module"]
        if isinstance(module, str) and module.replace(".", "_").isidentifier():
            del item["action"]
            item[module] = action.get("args")
    return item

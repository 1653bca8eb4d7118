"""In a dry run, what a task would replace without showing it, for the second look to compare."""

import hashlib
import os
from contextlib import suppress
from functools import partial
from typing import Any

from ansible.errors import AnsibleError

from webapp.worker.inside import found_secrets
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name
from webapp.worker.reports import Report

# These leave a file's content alone or remove it, so a log that has grown is the same change.
_BLIND_TO_CONTENT = {"acl", "file", "win_acl", "win_file", "win_owner"}
_NAMING_A_FILE = ("dest", "path", "destfile", "sysctl_file")


def install() -> None:
    @around(Change.FILES_BEFORE)
    def remote_stat(original: Any, action: Any, *arguments: Any, **keywords: Any) -> Any:
        found = original(action, *arguments, **keywords)
        variables = by_name(original, action, *arguments, **keywords).arguments["all_vars"]
        _tell(action, variables, found.get("checksum"))
        return found

    @around(Change.FILES_BEFORE_A_MODULE)
    def run(original: Any, action: Any, *arguments: Any, **keywords: Any) -> Any:
        # On the action itself, since Mitogen's classes never call Ansible's own method.
        if action._task.check_mode:
            action._execute_module = partial(_execute_and_look, action)
        return original(action, *arguments, **keywords)


def _execute_and_look(action: Any, *arguments: Any, **keywords: Any) -> Any:
    task, execute = action._task, type(action)._execute_module
    result = execute(action, *arguments, **keywords)
    diff = result.get("diff") if task.diff else None
    if not result.get("changed") or (diff and not task.no_log):
        return result
    call = by_name(execute, action, *arguments, **keywords).arguments
    module = str(call.get("module_name") or task.action).rpartition(".")[2]
    args, variables = call.get("module_args") or task.args, call.get("task_vars") or {}
    if module in _BLIND_TO_CONTENT:
        return result
    if path := _file_named_in(args):
        source = str(args.get("src")) if module == "copy" else None
        with suppress(AnsibleError):  # The real task will meet the cause, and name it.
            _look_at(action, variables, path, source)
    elif diff:
        parts = diff if isinstance(diff, list) else [diff]
        _tell(action, variables, [each.get("before") for each in parts if isinstance(each, dict)])
    return result


def _file_named_in(args: dict[str, Any]) -> str | None:
    """Several modules take `name` for `path`, but most mean something else by it."""
    names = (*_NAMING_A_FILE, "name") if str(args.get("name")).startswith("/") else _NAMING_A_FILE
    return next((args[each] for each in names if isinstance(args.get(each), str)), None)


def _look_at(action: Any, variables: dict[str, Any], path: str, source: str | None) -> None:
    """A copy into a folder replaces only the files that its source has too."""
    found = action._execute_remote_stat(path, variables, follow=True)
    if not (source and found.get("isdir")):
        return
    folder, source = found.get("path", path), action._remote_expand_user(source)
    action._execute_remote_stat(os.path.join(folder, os.path.basename(source)), variables, True)

    def files_in(paths: list[str], recurse: bool) -> list[dict[str, Any]]:
        args = {"paths": paths, "recurse": recurse, "hidden": True}
        listed = action._execute_module("ansible.legacy.find", args, task_vars=variables)
        return list(listed.get("files", []))

    top = os.path.dirname(source)
    copied = (os.path.relpath(each["path"], top) for each in files_in([source], recurse=True))
    if replaced := {os.path.join(folder, each) for each in copied}:
        beside = files_in(sorted({*map(os.path.dirname, replaced)}), recurse=False)
        states = [(e["path"], e["size"], e["mtime"]) for e in beside if e["path"] in replaced]
        _tell(action, variables, sorted(states))


def _tell(action: Any, variables: dict[str, Any], state: object) -> None:
    task = {"host": str(variables.get("inventory_hostname")), "task_id": action._task._uuid}
    checksum = hashlib.sha256(str(state).encode(errors="replace")).hexdigest()
    found_secrets.tell(Report.CHECKSUM, **task, checksum=checksum)

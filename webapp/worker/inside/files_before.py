"""In a dry run, what a task would replace without showing it, for the second look to compare."""

import hashlib
import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ansible.errors import AnsibleError

from webapp.worker.inside import found_secrets
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name
from webapp.worker.reports import Report

# These leave a file's content alone, so a log that has grown is the same change.
_BLIND_TO_CONTENT = {"acl", "file", "win_acl", "win_file", "win_owner"}
_REMOVING = ("absent", "link", "hard")
_NAMING_A_FILE = ("dest", "path", "destfile", "cron_file", "sysctl_file")
_MOST_READ_BYTES = 64 << 20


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
    if not (result.get("changed") or result.get("skipped")):
        return result
    call = by_name(execute, action, *arguments, **keywords).arguments
    module = str(call.get("module_name") or task.action).rpartition(".")[2]
    args, variables = call.get("module_args") or task.args, call.get("task_vars") or {}
    diffs = result.get("diff") if isinstance(result.get("diff"), list) else [result.get("diff")]
    before = [each["before"] for each in diffs if isinstance(each, dict) and "before" in each]
    is_shown = before and task.diff and not (task.no_log or task.changed_when)
    removes = module == "file" and args.get("state") in _REMOVING
    if removes or not (is_shown or module in _BLIND_TO_CONTENT):
        _tell(action, variables, None if removes else before)
        if path := _file_named_in(args):
            with suppress(AnsibleError):  # The real task will meet the cause, and name it.
                _Host(action, variables).look_at(path, module, args, result)
    return result


def _file_named_in(args: dict[str, Any]) -> str | None:
    """Several modules take `name` for `path`, but most mean something else by it."""
    name_is_path = str(args.get("name")).startswith(("/", "~"))
    names = (*_NAMING_A_FILE, "name") if name_is_path else _NAMING_A_FILE
    return next((args[each] for each in names if isinstance(args.get(each), str)), None)


@dataclass
class _Host:
    action: Any
    variables: dict[str, Any]

    def look_at(self, path: str, module: str, args: dict[str, Any], result: Any) -> None:
        """In a folder, only at the files that the module would replace."""
        if not (found := self._note_file(path, follow=module != "file")).get("isdir"):
            return
        folder = found.get("path", path)
        if module == "copy":
            source = self.action._remote_expand_user(str(args.get("src")))
            self._note_file(os.path.join(folder, os.path.basename(source)))
            copied = (each["path"] for each in self._find([source], recurse=True))
            self._note_files(folder, [os.path.relpath(e, os.path.dirname(source)) for e in copied])
        elif module == "file":
            self._note_files(folder, [each["path"] for each in self._find([folder], recurse=True)])
        elif module == "unarchive" and result.get("skipped"):  # It cannot check a tar archive.
            options = ["--show-transformed-names", *(args.get("extra_opts") or [])]
            source = self.action._remote_expand_user(str(args.get("src")))
            self._note_files(folder, self._output_of("tar", "-tf", source, *options).splitlines())
        elif module == "unarchive":
            listed = self._execute(module, args | {"list_files": True})
            self._note_files(folder, listed.get("files", []))
        elif module == "git":
            diff = "--no-pager", "diff", "--no-ext-diff", "HEAD"
            self._note(self._output_of("git", "-C", folder, *diff))
        elif isinstance(chosen := result.get("dest"), str):
            self._note_file(chosen)

    def _note_file(self, path: str, follow: bool = True) -> dict[str, Any]:
        stat = partial(self.action._execute_remote_stat, path, self.variables, follow=follow)
        if (found := stat(checksum=False)).get("isreg"):
            if found["size"] > _MOST_READ_BYTES:
                self._note((found["size"], found["mtime"]))
            else:
                stat()  # `remote_stat` notes its checksum.
        return dict(found)

    def _note_files(self, folder: str, names: list[str]) -> None:
        paths = {os.path.normpath(os.path.join(folder, each)) for each in names}
        beside = self._find(sorted({*map(os.path.dirname, paths)}), recurse=False) if paths else []
        there = [each for each in beside if each["path"] in paths]
        self._note(sorted((each["path"], each["size"], each["mtime"]) for each in there))
        for link in (each["path"] for each in there if each["islnk"]):
            self._note_file(link)

    def _find(self, paths: list[str], recurse: bool) -> list[dict[str, Any]]:
        args = {"paths": paths, "recurse": recurse, "hidden": True, "file_type": "any"}
        return [e for e in self._execute("find", args).get("files", []) if not e["isdir"]]

    def _execute(self, module: str, args: dict[str, Any]) -> Any:
        execute = type(self.action)._execute_module
        return execute(self.action, f"ansible.legacy.{module}", args, task_vars=self.variables)

    def _output_of(self, *command: object) -> str:
        return str(self.action._low_level_execute_command(shlex.join(map(str, command)))["stdout"])

    def _note(self, state: object) -> None:
        _tell(self.action, self.variables, state)


def _tell(action: Any, variables: dict[str, Any], state: object) -> None:
    task = {"host": str(variables.get("inventory_hostname")), "task_id": action._task._uuid}
    checksum = hashlib.sha256(str(state).encode(errors="replace")).hexdigest()
    found_secrets.tell(Report.CHECKSUM, **task, checksum=checksum)

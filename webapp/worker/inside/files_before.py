"""In a dry run, the checksums of the files that a task would replace, for its second look."""

import os
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from webapp.worker.inside import found_secrets
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name
from webapp.worker.inside.versions import action_of
from webapp.worker.reports import Report


def install() -> None:
    @around(Change.FILES_BEFORE)
    def remote_stat(original: Any, action: Any, *arguments: Any, **keywords: Any) -> Any:
        found = original(action, *arguments, **keywords)
        variables = by_name(original, action, *arguments, **keywords).arguments["all_vars"]
        task = {"host": str(variables.get("inventory_hostname")), "task_id": action._task._uuid}
        found_secrets.tell(Report.CHECKSUM, **task, checksum=str(found.get("checksum")))
        return found

    @around(Change.FILES_BEFORE_A_REMOTE_COPY)
    def run(original: Any, action: Any, *arguments: Any, **keywords: Any) -> Any:
        result = original(action, *arguments, **keywords)
        name, args = action_of(action._task), action._task.args
        if name in ("copy", "assemble") and _replaces_from_the_host(name, args):
            variables = by_name(original, action, *arguments, **keywords).arguments["task_vars"]
            dest = str(args["dest"])
            with suppress(AnsibleError):  # The task itself will meet the cause, and name it.
                if action._execute_remote_stat(dest, variables, follow=True).get("isdir"):
                    inside = os.path.join(dest, os.path.basename(str(args.get("src"))))
                    action._execute_remote_stat(inside, variables, follow=True)
        return result


def _replaces_from_the_host(name: str, args: dict[str, Any]) -> bool:
    switches = args.get("remote_src", name == "assemble"), args.get("force", True)
    return bool(args.get("dest")) and all(boolean(each, strict=False) for each in switches)

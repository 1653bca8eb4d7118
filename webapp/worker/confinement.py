"""What one run's sandbox lets through, and what to say when it has been in a task's way."""

import os
import re
from pathlib import Path

from webapp.common.causes import cause_in_full
from webapp.common.sandbox import Sandbox, homes, is_in_any, temporary_folders
from webapp.rundir.events import Event
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import ResultStatus
from webapp.worker.scratch import Scratch

_RUNNERS_OWN = "artifacts"

_CANNOT_WRITE = re.compile(r"Read-only file system|not write?able")
_CANNOT_BECOME = re.compile(r"no new privileges|\buid (is not )?0|setre?s?[gu]id|cannot set groups")
_CANNOT_READ = re.compile(r"(?i)not found|not find|not locate|no such|not exist|unable to access")
_ON_THE_CONTROLLER = re.compile(r"Ansible Controller|lookup plugin|in lookup|no such identity")
_PATH = re.compile(r"""(?<![\w.:/])(?:~|/)[^\s'"`,:;()\\]*""")
_LET_OUT = "give the run `sandbox: false`"
_WRITING = (
    "The sandbox lets a run write only to its own folders. Write to `playdeck_files`, which is "
    "kept with the run. Or an admin can name the folder in PLAYDECK_SANDBOX_WRITABLE, "
    f"or {_LET_OUT}."
)
_BECOMING = (
    f"In the sandbox, a task on the server cannot become another user. An admin can {_LET_OUT}."
)
_READING = (
    "The sandbox hides {path} from runs. An admin can name it in PLAYDECK_SANDBOX_READABLE, "
    f"or {_LET_OUT}."
)
_LOGGING_IN = (
    "The sandbox hides the SSH keys, the agent and ~/.ssh/config of the server's account. "
    "Save the key in a credential."
)


def confine(
    directory: RunDir, job: Job, scratch: Scratch, readable: list[Path], caches: list[Path]
) -> list[str]:
    """The words to put before Ansible's command; none if the sandbox is off."""
    if job.sandbox is None:
        return []
    for name in job.files:  # Ansible's process writes them, and can make no folder up here.
        (directory.path / name.partition("/")[0]).mkdir(exist_ok=True)
    moved = {}
    if job.async_root and not job.preview:
        # A local async job's result must outlast this sandbox, for the polls that come after it.
        kept = Path(job.async_root, job.async_folder_name)
        kept.mkdir(mode=0o700, parents=True, exist_ok=True)
        moved = {os.path.join(home, ".ansible_async"): kept for home in homes()}
    writable = [*own_folders(directory), scratch.path, *caches]
    return job.sandbox.command(
        [*readable, job.cache_dir or ""], [*writable, job.known_hosts or ""], moved
    )


def own_folders(directory: RunDir) -> list[Path]:
    """Only the folders, not the directory: its event file and markers are the server's to trust."""
    return [
        path for path in directory.path.iterdir() if path.is_dir() and path.name != _RUNNERS_OWN
    ]


def advice_on_result(event: Event, is_local: bool, job: Job, directory: RunDir) -> str | None:
    """For a task that the sandbox has made fail."""
    if job.sandbox is None:
        return None
    cause = cause_in_full(event["result"])
    if event["status"] == ResultStatus.UNREACHABLE and "Permission denied (" in cause:
        login = job.host_logins.get(event["host"])
        logins = filter(None, (login, job.run_login, job.inventory_login))
        if not any(each.ssh_key or each.password for each in logins):
            return _LOGGING_IN
    if is_local and _CANNOT_BECOME.search(cause):
        return _BECOMING
    is_fetch = str(event["action"]).rpartition(".")[2] == "fetch"
    if (is_local or is_fetch) and _CANNOT_WRITE.search(cause):
        return _WRITING
    if is_local or _ON_THE_CONTROLLER.search(cause):
        return advice_on_error(cause, job.sandbox, directory)
    return None


def advice_on_error(message: str, sandbox: Sandbox, directory: RunDir) -> str | None:
    """For a file that was not found. It never tells whether a hidden file exists."""
    hidden = [*sandbox.hidden_folders(), *temporary_folders()]
    shown = [str(directory.path), *sandbox.readable, *sandbox.writable]
    for path in _PATH.findall(message) if _CANNOT_READ.search(message) else ():
        full = os.path.expanduser(path)
        if is_in_any(full, hidden) and not _is_shown(full, shown, hidden):
            return _READING.format(path=path.rstrip("."))
    return None


def _is_shown(path: str, shown: list[str], hidden: list[str]) -> bool:
    """The deepest folder decides."""
    around = [each for each in (*hidden, *shown) if is_in_any(path, [each])]
    return max(reversed(around), key=len) in shown

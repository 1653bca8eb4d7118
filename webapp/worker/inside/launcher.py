"""What ansible-runner starts: ansible-playbook, once it has its environment from the worker."""

import faulthandler
import gc
import os
import socket
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from webapp import __version__
from webapp.common.sockets import receive_message
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import UPGRADED_MEANWHILE
from webapp.worker import scratch as scratch_folder
from webapp.worker.inside import left_in_tmp, reporting
from webapp.worker.reports import Report
from webapp.worker.scratch import Scratch

_CRASHED = 250


def main() -> NoReturn:
    launch(sys.argv[1:], Scratch(Path(os.environ[scratch_folder.VARIABLE])))


def launch(
    arguments: list[str], scratch: Scratch, renew: Callable[[], None] = lambda: None
) -> NoReturn:
    """With `renew`, a fork does what importing Ansible does for any other process."""
    try:
        faulthandler.enable(2)
        os._exit(_launch(arguments, scratch, renew))
    except BaseException:
        # Past Python's own streams, which may be what is broken. The worker quotes the last line.
        os.write(2, traceback.format_exc().encode(errors="replace"))
        os._exit(_CRASHED)


def _launch(arguments: list[str], scratch: Scratch, renew: Callable[[], None]) -> int:
    worker = socket.socket(socket.AF_UNIX)
    worker.connect(str(scratch.control))
    briefing, _ = receive_message(worker)
    if briefing.get("version") != __version__:
        os.write(2, f"{UPGRADED_MEANWHILE}\n".encode())
        return _CRASHED
    directory = RunDir(Path(briefing["directory"]))
    job = Job.from_json(briefing["job"])
    _take_environment(briefing["env"], briefing["env_of_tasks"])
    os.chdir(job.real_folder or directory.path / job.working_folder)
    reporting.start(worker)

    try:
        # Importing makes no garbage, and frozen objects are not copied into each fork.
        gc.disable()
        # Only now: Ansible reads its configuration as it is imported.
        from webapp.worker.inside.playbook import run_playbook

        renew()
    except SystemExit as refusal:
        rc = refusal.code if isinstance(refusal.code, int) else 1
        cause = reporting.last_output() if isinstance(refusal.code, int) else str(refusal.code)
        error = f"Ansible cannot start with this configuration: {cause.partition('Traceback')[0]}"
        reporting.report(Report.FATAL, reason="bad_project", error=error)
    else:
        gc.freeze()
        gc.enable()
        rc = run_playbook(arguments, job, directory, scratch, worker)
    reporting.report(Report.EXIT, rc=rc, lost=left_in_tmp.describe() if job.sandbox else None)
    return rc


def _take_environment(env: dict[str, str], of_tasks: dict[str, str | None]) -> None:
    """Ansible reads `os.environ`, and a program that it starts inherits the process's own."""
    for name in os.environ.keys() - env.keys():
        del os.environ[name]
    os.environ.update(env)
    time.tzset()
    for name, value in of_tasks.items():
        if value is None:
            os.unsetenv(name)
        else:
            os.putenv(name, value)

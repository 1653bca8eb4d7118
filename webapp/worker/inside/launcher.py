"""What ansible-runner starts: ansible-playbook, once it has its environment from the worker."""

import gc
import os
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from webapp.common.sockets import receive_message
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker import scratch as scratch_folder
from webapp.worker.inside import left_in_tmp, terminal
from webapp.worker.reports import Report
from webapp.worker.scratch import Scratch


def main() -> NoReturn:
    launch(sys.argv[1:], Scratch(Path(os.environ[scratch_folder.VARIABLE])))


def launch(
    arguments: list[str], scratch: Scratch, renew: Callable[[], None] = lambda: None
) -> NoReturn:
    """With `renew`, a fork does what importing Ansible does for any other process."""
    worker = socket.socket(socket.AF_UNIX)
    worker.connect(str(scratch.control))
    briefing, _ = receive_message(worker)
    directory = RunDir(Path(briefing["directory"]))
    job = Job.from_json(briefing["job"])
    _take_environment(briefing["env"], briefing.get("env_of_tasks", {}))
    os.chdir(directory.path / job.working_folder)
    terminal.capture_output()

    try:
        # Importing makes no garbage, and frozen objects are not copied into each fork.
        gc.disable()
        # Only now: Ansible reads its configuration as it is imported.
        from webapp.worker.inside.playbook import run_playbook

        renew()
    except SystemExit as refusal:
        rc = refusal.code if isinstance(refusal.code, int) else 1
        cause = terminal.last_output() if isinstance(refusal.code, int) else str(refusal.code)
        error = f"Ansible cannot start with this configuration: {cause.partition('Traceback')[0]}"
        terminal.report(Report.FATAL, reason="bad_project", error=error)
    else:
        gc.freeze()
        gc.enable()
        rc = run_playbook(arguments, job, directory, scratch, worker)
    terminal.report(Report.EXIT, rc=rc, lost=left_in_tmp.describe() if job.sandbox else None)
    os._exit(rc)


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

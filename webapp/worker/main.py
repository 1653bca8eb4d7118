"""The worker's entry point: wait for one job, run it, exit."""

import os
import socket
import sys
from pathlib import Path

from webapp.common.sockets import receive_message
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker import processes
from webapp.worker.preloaded_ansible import PreloadedAnsible
from webapp.worker.scratch import Scratch
from webapp.worker.supervision import Supervisor


def main() -> None:
    """Standard input is a socket, which brings the job and the run's lock."""
    engine = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    processes.adopt_orphans()
    scratch = Scratch.create()
    preloaded = PreloadedAnsible(scratch) if "--spare" in sys.argv else None
    try:
        message, (lock,) = receive_message(engine)
    except EOFError:
        processes.kill_descendants()
        scratch.remove()
        return
    os.set_inheritable(lock, False)
    directory = RunDir(Path(message["directory"]))
    log = os.open(directory.worker_log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.dup2(log, 2)

    Supervisor(directory, Job.from_json(message["job"]), scratch, preloaded, engine).run()

    # Let go before the interpreter is torn down: a viewer's `end` waits for this.
    os.close(lock)
    engine.close()
    os._exit(0)

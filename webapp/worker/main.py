"""The worker's entry point: wait for one job, run it, exit."""

import os
import socket
from pathlib import Path

from webapp.common import own_process
from webapp.common.sockets import receive_message
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.forking.forked_ansible import ForkedAnsible
from webapp.worker.scratch import Scratch
from webapp.worker.supervision import Supervisor


def main() -> None:
    """For a worker that is not forked. Standard input is the engine's socket."""
    engine = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    work(engine, None)


def work(engine: socket.socket, worker_server: socket.socket | None) -> None:
    """`engine` brings the job and the run's lock."""
    own_process.adopt_orphans()
    own_process.set_name("playdeck-worker")
    try:
        message, (lock,) = receive_message(engine)
    except EOFError:
        return
    os.set_inheritable(lock, False)
    directory = RunDir(Path(message["directory"]))
    log = os.open(directory.worker_log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.dup2(log, 2)
    scratch = Scratch.create()
    forks = ForkedAnsible(worker_server, scratch) if worker_server else None

    supervisor = Supervisor(directory, Job.from_json(message["job"]), scratch, forks, engine)
    supervisor.run()

    # Let go before the interpreter is torn down: a viewer's `end` waits for this.
    os.close(lock)
    engine.close()
    supervisor.prepare_for_later_runs()
    os._exit(0)

"""Starting a worker's process, and giving it its job."""

import os
import socket
import subprocess

from webapp.common.sockets import send_message
from webapp.common.spawning import python_command
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir

_HANDOVER_SECONDS = 20


class WorkerProcess:
    """A detached worker. With `preload`, it imports Ansible while it waits for its job."""

    def __init__(self, preload: bool) -> None:
        self.channel, theirs = socket.socketpair()
        """Turns readable when the worker has news or has exited."""
        flags = ["--spare"] if preload else []
        with theirs:
            self.process = subprocess.Popen(
                python_command("webapp.worker.main", *flags),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env={k: v for k, v in os.environ.items() if not k.startswith("PLAYDECK_")},
                start_new_session=True,
            )
        self.channel.settimeout(_HANDOVER_SECONDS)

    def give(self, directory: RunDir, job: Job, lock: int) -> None:
        """`lock` is a descriptor that holds the run's lock. The worker gets a copy of it."""
        message = {"directory": str(directory.path), "job": job.to_json()}
        send_message(self.channel, message, [lock])

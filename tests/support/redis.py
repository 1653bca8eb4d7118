"""A real Redis on loopback, and real nodes that use it."""

import signal
import subprocess
import uuid
from contextlib import suppress

import psutil
import redis

from tests.support.family import Family
from tests.support.light_server import LightServer
from tests.support.machine import (
    BIN,
    clean_environment,
    command_line,
    free_port,
    is_alive,
    is_listening,
    program,
)
from tests.support.waiting import wait_for

SECRET = "the secret of the tests' nodes"
PASSWORD = "of;the-broker"  # Celery's own parser stops at a semicolon.


class Redis:
    """It keeps nothing on disk, so a restart loses all that it held."""

    def __init__(self, folder, certificate=None, key=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self._options = ["--port", self.port]
        if certificate:
            self.url = f"{self.url.replace('redis:', 'rediss:')}?ssl_ca_certs={certificate}"
            self._options = ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
            self._options += ["--tls-cert-file", certificate, "--tls-key-file", key]
        self._process = None

    @property
    def settings(self):
        return {"broker_url": self.url, "node_secret": SECRET}

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--save", "", *self._options]
        command += ["--requirepass", PASSWORD, "--dir", self.folder, "--logfile", "log"]
        self._process = subprocess.Popen(list(map(str, command)))
        wait_for(lambda: is_listening(self.port), "Redis")
        return self

    def stop(self):
        self._process.kill()
        self._process.wait()

    def client(self):
        return redis.Redis.from_url(self.url, protocol=2)


class Node:
    """`playdeck node`, in a folder of its own. Settings are keywords, as for a Server."""

    def __init__(self, folder, broker, *queues, env=None, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.name = f"node-{uuid.uuid4().hex[:6]}"
        self.instance = folder / "instance"
        self.command = [BIN / "playdeck", "node", f"--name={self.name}"]
        self.command += [f"--queue={queue}" for queue in queues]
        chosen = (
            LightServer.usual_settings | broker.settings | {"instance": self.instance} | settings
        )
        self.env = clean_environment() | {"HOME": str(folder), "NODE_NAME": self.name} | (env or {})
        chosen["sandbox_variables"] = "NODE_NAME"
        self.env |= {f"PLAYDECK_{name.upper()}": str(value) for name, value in chosen.items()}
        self.process = None
        self._family = Family()

    def launch(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def as_seen_by(self, server):
        return next((each for each in server.all_of("/nodes") if each["name"] == self.name), {})

    def wait_until(self, server, status="up"):
        def has_status():
            assert status != "up" or self.process.poll() is None, self.log_text()
            return self.as_seen_by(server).get("status") == status

        wait_for(has_status, f"node {self.name} to be {status}")
        return self

    def stop(self, how=signal.SIGTERM):
        """Stop the node's own process. Its runs go on."""
        self.processes()
        self.process.send_signal(how)
        self.process.wait(30)

    def destroy(self):
        """As if its machine had lost power, except that no temporary file stays."""
        if self.process is None:
            return
        self.stop(signal.SIGKILL)
        # A worker that is told to stop ends its run's processes, and clears up after them.
        for worker in self.workers():
            with suppress(psutil.NoSuchProcess):
                worker.terminate()
        for process in self.processes():
            with suppress(AssertionError):
                wait_for(lambda process=process: not is_alive(process), seconds=10)
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def processes(self, named=""):
        return self._family.living(self.process, named)

    def workers(self):
        """Those that have a job."""
        return [each for each in self.processes() if self._has_job(each)]

    def log_text(self):
        return (self.folder / "log").read_text()

    def _has_job(self, process):
        with suppress(psutil.Error):
            is_worker = "playdeck-worker" in command_line(process)
            return is_worker and any(f.path.endswith("events.jsonl") for f in process.open_files())
        return False

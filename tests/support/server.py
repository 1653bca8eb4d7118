"""A real playdeck server on a free loopback port."""

import signal
import sqlite3
import subprocess
from contextlib import closing, suppress

import httpx
import psutil

from tests.support.client import Client
from tests.support.family import Family
from tests.support.machine import BIN, ROOT, clean_environment, command_line, free_port, is_alive
from tests.support.waiting import wait_for
from webapp.common.locks import is_locked
from webapp.rundir.layout import RunDir


class Server(Client):
    """The server's process, and a client with the admin's token.

    Settings are keywords: `max_runs=1` sets PLAYDECK_MAX_RUNS.
    """

    def __init__(self, folder, command=None, env=None, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.instance = settings.pop("instance", folder / "instance")
        self.log_file = folder / "server.log"
        self.command = command or [BIN / "playdeck", "serve"]
        # For the last two, Ansible would use the account's real home whatever HOME says.
        homes = {
            "HOME": "",
            "ANSIBLE_ASYNC_DIR": ".ansible_async",
            "ANSIBLE_REMOTE_TMP": ".ansible/tmp",
        }
        self.env = clean_environment() | {name: str(folder / each) for name, each in homes.items()}
        self.env |= env or {}
        self.process = None
        self._family = Family()
        self.configure(instance=self.instance, bind=f"127.0.0.1:{self.port}", **settings)
        super().__init__(self.url, token=None)

    def configure(self, **settings):
        """Takes effect at the next start."""
        self.env |= {f"PLAYDECK_{name.upper()}": str(value) for name, value in settings.items()}

    def launch(self, cwd=ROOT):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def up(self, cwd=ROOT):
        return self.launch(cwd).wait_until_up()

    def wait_until_up(self, seconds=120):
        wait_for(self._is_healthy, "the server", seconds)
        self.token = (self.instance / "admin.token").read_text().strip()
        self.headers["Authorization"] = f"Bearer {self.token}"
        return self

    def down(self, how=signal.SIGTERM):
        """Stop the server. Its runs go on."""
        family = self.processes()
        web = [each for each in family if "gunicorn" in command_line(each)]
        # Ctrl-C reaches all of gunicorn's processes; `kill` only its first.
        for process in web if how == signal.SIGINT else [self.process]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(how)
        self.process.wait(30)
        wait_for(lambda: not any(map(is_alive, web)), "gunicorn to exit")
        engines = [each for each in family if "webapp.engine" in command_line(each)]
        wait_for(lambda: not any(map(is_alive, engines)), "the engine to exit")

    def restart(self, how=signal.SIGTERM, **settings):
        self.down(how)
        self.configure(**settings)
        return self.up()

    def destroy(self):
        """End every process that this server started, and with them their temporary files."""
        if self.process and self.process.poll() is None:
            self.down()
        for lock in self.instance.glob("*/*/lock"):
            with suppress(OSError):
                RunDir(lock.parent).cancel()
                wait_for(lambda lock=lock: not is_locked(lock), "a worker to stop", seconds=20)
        _, left = psutil.wait_procs(self.processes(), timeout=3)
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.close()

    def processes(self, named=""):
        """The living processes that this server started, by a part of their command line."""
        return self._family.living(self.process, named)

    def worker_of(self, run):
        events = str(self.instance / "runs" / str(run["id"]) / "events.jsonl")

        def find():
            for process in self.processes("playdeck-worker"):
                with suppress(psutil.Error):
                    if any(file.path == events for file in process.open_files()):
                        return process
            return None

        return wait_for(find, "the run's worker")

    def family_of(self, run):
        """Its worker, then its keeper if it was forked, then all below them."""
        tops = [self.worker_of(run)]
        scratch = (self.instance / "runs" / str(run["id"]) / "started").read_text()
        for keeper in self.processes("playdeck-keeper"):
            with suppress(psutil.Error):
                tops += [keeper] if scratch in keeper.environ().values() else []
        return [*tops, *(each for top in tops for each in top.children(recursive=True))]

    def cli(self, *arguments, **options):
        """Run the `playdeck` command with this server's settings."""
        options.setdefault("env", self.env)
        command = [BIN / "playdeck", *arguments]
        return subprocess.run(command, capture_output=True, text=True, **options)

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.instance / "playdeck.db", timeout=30)) as db, db:
            return db.execute(statement, parameters).fetchall()

    def log_text(self):
        return self.log_file.read_text()

    def _is_healthy(self):
        assert self.process.poll() is None, self.log_text()
        with suppress(httpx.TransportError):
            return self.get(f"{self.url}/healthz").status_code == 200
        return False

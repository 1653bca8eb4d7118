"""ARA and Polemarch, each against stock Ansible from its own environment, in alternation."""

import os
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

import httpx
import psutil

from benchmarks.measuring import cpu_seconds, megabytes, report, report_ratio, rounds, timed
from tests.support.machine import SAMPLES, clean_environment, free_port, is_listening
from tests.support.waiting import wait_for

LINES = 1000
ARA_SETUP = "uv venv ara && uv pip install -p ara 'ara[server]' ansible-core"
# python-ldap needs a compiler and OpenLDAP's headers, and serves only LDAP logins.
POLEMARCH_SETUP = (
    "uv venv -p 3.12 polemarch && echo 'python-ldap; sys_platform == \"never\"' > overrides.txt && "
    "uv pip install -p polemarch --override overrides.txt 'polemarch[ansible-core]'"
)
POLEMARCH_SETTINGS = """
[main]
projects_dir = {folder}/projects
[database]
engine = django.db.backends.sqlite3
name = {folder}/polemarch.sqlite3
[rpc]
connection = file://{folder}/queue
[oauth]
server_allow_insecure = true
"""


class Peer:
    """A peer's virtual environment, and the folder that holds all that it writes."""

    def __init__(self, venv, folder):
        self.bin = Path(venv).absolute() / "bin"
        self.folder = Path(folder)
        unwanted = ("ARA_", "POLEMARCH_", "DJANGO_", "DATABASE_URL", "SECRET_KEY", "PYTHON")
        inherited = clean_environment().items()
        self.env = {name: value for name, value in inherited if not name.startswith(unwanted)}
        self.env |= {"HOME": folder, "TMPDIR": folder, "PATH": f"{self.bin}:{os.environ['PATH']}"}

    def run(self, program, *arguments, env=None):
        done = subprocess.run(
            [self.bin / program, *arguments],
            env=self.env | (env or {}),
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, (done.stdout + done.stderr)[-2000:]
        return done.stdout.strip()

    def title(self, name):
        script = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
        own, ansible = self.run("python", "-c", script, name.lower(), "ansible-core").split()
        return f"{name} {own} (ansible-core {ansible})"


def main():
    for name, measure, setup in (
        ("ARA", ara, ARA_SETUP),
        ("Polemarch", polemarch, POLEMARCH_SETUP),
    ):
        variable = f"{name.upper()}_VENV"
        if venv := os.environ.get(variable):
            with tempfile.TemporaryDirectory(prefix="bench-") as folder:
                peer = Peer(venv, folder)
                measure(peer, peer.title(name))
        else:
            report(name, f"skipped; run `{setup} && export {variable}=$PWD/{name.lower()}`")


def ara(peer, title):
    recording = {
        "ANSIBLE_CALLBACK_PLUGINS": peer.run("python", "-m", "ara.setup.callback_plugins"),
        "ARA_API_CLIENT": "offline",
        "ARA_BASE_DIR": str(peer.folder / "ara"),
    }
    play = partial(peer.run, "ansible-playbook", "-ione,", "-clocal", SAMPLES / "chatter.yml")
    # A short, uncounted round warms both sides and makes ARA's database.
    play("-elines=1")
    play("-elines=1", env=recording)
    ours, theirs = [], []
    for _ in range(rounds(3)):
        theirs.append(timed(partial(play, f"-elines={LINES}")))
        ours.append(timed(partial(play, f"-elines={LINES}", env=recording)))
    # Ansible only warns when a callback fails, which would look like cheap recording.
    with closing(sqlite3.connect(peer.folder / "ara" / "ansible.sqlite")) as database:
        [(recorded,)] = database.execute("SELECT count(*) FROM results WHERE status = 'ok'")
    assert recorded == len(ours) + 1, f"ARA recorded {recorded} of {len(ours) + 1} runs"
    report_ratio(f"{title}: chatter.yml with {LINES:,} lines", ours, theirs)


def polemarch(peer, title):
    with running_polemarch(peer) as (server, api):
        project = new_project(api)
        ours, theirs = [], []
        for _ in range(rounds(7) + 1):
            wait_until_quiet(server)
            theirs.append(timed(partial(peer.run, "ansible", "-m", "ping", "localhost")))
            ours.append(time_ping(api, project))
        # The first round warms both sides, uncounted.
        report_ratio(f"{title}: ping localhost", ours[1:], theirs[1:])
        wait_until_quiet(server)
        processes = family(server)
        memory = f"{megabytes(processes):.0f} MB PSS in {len(processes)} processes"
        report(f"{title}: idle memory", memory)


@contextmanager
def running_polemarch(peer):
    """Its all-in-one server with its default queue and caches, which are files."""
    (peer.folder / "queue").mkdir()
    settings = peer.folder / "settings.ini"
    settings.write_text(POLEMARCH_SETTINGS.format(folder=peer.folder))
    env = {"POLEMARCH_SETTINGS_FILE": str(settings)}
    peer.run("polemarchctl", "migrate", env=env)
    port = free_port()
    log = peer.folder / "server.log"
    with log.open("w") as output:
        server = psutil.Popen(
            [peer.bin / "polemarchctl", "webserver", "--nomigrate", f"--addrport=127.0.0.1:{port}"],
            env=peer.env | env,
            cwd=peer.folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        wait_for(lambda: is_listening(port), "Polemarch to listen")
        url = f"http://127.0.0.1:{port}/api"
        with httpx.Client(base_url=url, timeout=90, trust_env=False) as api:
            log_in(api)
            yield server, api
    except Exception as error:
        error.add_note(f"Polemarch's log ends:\n{log.read_text()[-3000:]}")
        raise
    finally:
        stop(server)


def family(server):
    return [server, *server.children(recursive=True)]


def stop(server):
    """Parents first, because Polemarch restarts a child that ends. Its data is thrown away."""
    processes = family(server)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=5)


def wait_until_quiet(server):
    """Its worker polls the queue, so it never goes wholly idle."""

    def is_quiet():
        before = cpu_seconds(family(server))
        time.sleep(1)
        return abs(cpu_seconds(family(server)) - before) < 0.05

    wait_for(is_quiet, "Polemarch to be idle")


def call(api, method, path, **request):
    response = api.request(method, path, **request)
    assert response.is_success, f"{path}: {response.status_code} {response.text[:2000]}"
    return response.json()


def log_in(api):
    """As its login page does, with the account that every new Polemarch has."""
    grant = {"grant_type": "password", "username": "admin", "password": "admin"}
    grant["client_id"] = "simple-client-id"
    as_its_page = {"Sec-Fetch-Site": "same-origin"}
    token = call(api, "POST", "/oauth2/token/", json=grant, headers=as_its_page)
    api.headers["Authorization"] = f"Bearer {token['access_token']}"


def outcome(api, path):
    """Asks seldom, so that asking takes little from the work."""

    def ended():
        time.sleep(0.5)
        record = call(api, "GET", path)
        return record["status"] not in ("NEW", "WAIT_SYNC", "SYNC", "DELAY", "RUN") and record

    record = wait_for(ended, f"{path} to end")
    assert record["status"] == "OK", record
    return record


def new_project(api):
    project = call(api, "POST", "/v4/project/", json={"name": "benchmark"})
    path = f"/v4/project/{project['id']}/"
    call(api, "PATCH", f"{path}sync/")
    outcome(api, path)
    return path


def time_ping(api, project):
    """To the end that Polemarch itself records, so the wait between polls is not counted."""
    ping = {"module": "ping", "group": "localhost"}
    start = time.time()
    accepted = call(api, "POST", f"{project}execute_ansible_module/", json=ping)
    path = f"/v4/history/{accepted['history_id']}/"
    end = datetime.fromisoformat(outcome(api, path)["stop_time"])
    output = api.get(f"{path}raw/?colored=false").text
    assert "pong" in output, output
    return end.timestamp() - start

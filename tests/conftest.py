import os
import signal
import subprocess
import sys
import uuid

import pytest

from tests.support.client import expect
from tests.support.light_server import LightServer
from tests.support.machine import ROOT, free_port, is_listening, lacking, why_no_sandbox
from tests.support.packages import PackageIndex
from tests.support.requests import Gate
from tests.support.server import Server
from tests.support.sshd import Sshd
from tests.support.waiting import wait_for

# A slow group that started last would leave a core idle.
_SLOW_FIRST = (
    *("browser", "nodes", "engine", "web", "accounts", "runs", "async_jobs", "credentials"),
    *(
        "worker",
        "releases",
        "operations",
        "end_to_end",
        "projects",
        "parity",
        "notifications",
        "history",
        "storage",
    ),
)
_SHARING_FIXTURES = ("browser", "nodes", "accounts")


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would the programs to which tests send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process, and so do the files that share a costly fixture."""
    items.sort(key=lambda item: [*_SLOW_FIRST, item.path.parent.name].index(item.path.parent.name))
    with_shop = {item.path for item in items if "shop" in item.fixturenames}
    for item in items:
        folder = "browser" if item.path in with_shop else item.path.parent.name
        group = folder if folder in _SHARING_FIXTURES else f"{folder}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def sandbox_settings(tmp_path_factory):
    """The tests' hosts are folders, which a sandboxed run must be able to write to."""
    LightServer.usual_settings = {"sandbox_writable": tmp_path_factory.getbasetemp()}
    if os.environ.get("TEST_IN_SANDBOX"):
        LightServer.usual_settings["sandbox"] = True
    elif why_no_sandbox():
        LightServer.usual_settings["sandbox"] = False


@pytest.fixture
def sandbox():
    """For a test that needs the sandbox to work."""
    if cause := why_no_sandbox():
        lacking(cause)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server that tests share, so none may count on being alone in it."""
    # With `auto`, it would depend on whether an earlier test has made an editor.
    is_sandboxed = bool(os.environ.get("TEST_IN_SANDBOX"))
    shared = LightServer(tmp_path_factory.mktemp("server"), max_runs=8, sandbox=is_sandboxed)
    try:
        shared.up().save("/users/second", role="admin")  # Otherwise nobody could approve.
        yield shared
        assert not shared.sql("SELECT name FROM environments"), "Use `module_server` for these."
    finally:
        shared.destroy()


@pytest.fixture(scope="module")
def module_server(tmp_path_factory):
    """For a file whose tests would change what the shared one shows, as an environment does."""
    own = LightServer(tmp_path_factory.mktemp("server"), max_runs=8)
    try:
        yield own.up()
    finally:
        own.destroy()


@pytest.fixture
def new_server(tmp_path):
    """Makes servers that are this test's own: `new_server(max_runs=1).up()`.

    With `as_shipped`, one starts from nothing and has only the product's own defaults.
    """
    servers = []

    def make(as_shipped=False, **settings):
        kind = Server if as_shipped else LightServer
        servers.append(kind(tmp_path / f"server{len(servers)}", **settings))
        return servers[-1]

    yield make
    for each in reversed(servers):
        each.destroy()


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    running = Sshd(tmp_path_factory.mktemp("sshd")).start()
    yield running
    running.stop()


@pytest.fixture
def gate(tmp_path):
    closed = Gate(tmp_path)
    yield closed
    closed.open()


@pytest.fixture(scope="session")
def provider(tmp_path_factory):
    """The address of a real OpenID Connect provider."""
    port = free_port()
    with (tmp_path_factory.mktemp("provider") / "log").open("w") as log:
        command = [sys.executable, "-m", "tests.support.oidc_provider", str(port)]
        process = subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log)
    try:
        wait_for(lambda: is_listening(port), "the provider")
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


@pytest.fixture(scope="module")
def save_project(server):
    """Saves a project under a new name, and returns that."""

    def save(**body):
        return expect(server.put(f"/projects/p-{uuid.uuid4().hex[:8]}", json=body), 201)["name"]

    return save


@pytest.fixture(scope="session")
def index(tmp_path_factory):
    """A package index that wants a token, and has this Ansible."""
    running = PackageIndex(tmp_path_factory.mktemp("index"))
    yield running
    running.stop()

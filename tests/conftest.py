import signal

import pytest

from tests.support.requests import Gate
from tests.support.server import Server
from tests.support.sshd import Sshd

# Ansible looks for results a thousand times a second, which takes the other tests' cores.
_CALM = {"ANSIBLE_INTERNAL_POLL_INTERVAL": "0.01"}
# A slow file that started last would leave the other cores idle.
_SLOW_FIRST = (
    *("browser", "web", "engine", "nodes", "runs", "end_to_end", "async_jobs", "credentials"),
    *("worker", "operations", "accounts", "projects", "notifications", "history", "storage"),
)


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would the programs to which tests send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process, and so do all that ask about the shop's costly runs."""
    items.sort(key=lambda item: [*_SLOW_FIRST, item.path.parent.name].index(item.path.parent.name))
    with_shop = {item.path for item in items if "shop" in item.fixturenames}
    for item in items:
        group = "shop" if item.path in with_shop else f"{item.path.parent.name}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server that tests share, so none may count on being alone in it."""
    shared = Server(tmp_path_factory.mktemp("server"), env=_CALM, max_runs=8)
    try:
        yield shared.up()
    finally:
        shared.destroy()


@pytest.fixture
def new_server(tmp_path):
    """Makes servers that are this test's own: `new_server(max_runs=1).up()`."""
    servers = []

    def make(**settings):
        servers.append(Server(tmp_path / f"server{len(servers)}", **settings))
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

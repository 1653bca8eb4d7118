"""What tests need from the machine."""

import os
import shutil
import socket
import sys
import tempfile
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path

import psutil
import pytest

from webapp.common.sandbox import Sandbox
from webapp.common.sandbox_trial import why_sandbox_fails

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"
CASES = ROOT / "tests" / "cases"
PLAYBOOKS = ROOT / "tests" / "playbooks"
BIN = Path(sys.executable).parent


def lacking(reason):
    """Skip the test, except in CI, where everything must be there."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    return path or lacking(f"{name} is not installed")


@cache
def why_no_sandbox():
    return why_sandbox_fails(Sandbox())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def command_line(process):
    with suppress(psutil.Error):
        # A fork has its parent's command line, and a name of its own.
        name = process.name()
        return name if name.startswith("playdeck-") else " ".join(process.cmdline())
    return ""


def files_under(*folders):
    """Each file's content by its path, less those that a running server removes meanwhile."""
    found = {}
    for parent, _, names in chain.from_iterable(map(os.walk, folders)):
        for path in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):
                found |= {path: path.read_bytes()} if path.is_file() else {}
    assert found, f"There is no file under {folders}"
    return found


def clean_environment():
    """This process's environment, less what would change playdeck's or Ansible's behaviour."""
    unwanted = ("PLAYDECK_", "ANSIBLE_", "SSH_AUTH_SOCK")
    env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    # Ansible would use the account's real home for this, whatever HOME says.
    env["ANSIBLE_REMOTE_TMP"] = f"{tempfile.gettempdir()}/ansible-{os.geteuid()}"
    # Only as root can the tests' sshd give a terminal.
    return env | ({"ANSIBLE_SSH_USETTY": "0"} if os.geteuid() else {})

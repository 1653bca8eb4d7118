"""The bubblewrap command that keeps Ansible away from the server's own files."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from webapp.common.spawning import ROOT, python_command

_ANSIBLE_IN_HOME = (".ansible.cfg", ".ansible/collections", ".ansible/plugins", ".ansible/roles")


def sandbox_command(
    hidden: Iterable[str], readable: Iterable[str] = (), writable: Mapping[str, str] | None = None
) -> list[str]:
    """The words to put before a command. `writable` maps a path inside to the real one.

    The machine is read-only, and the temporary and home folders are empty but for the software.
    """
    emptied = {"/tmp", "/var/tmp", tempfile.gettempdir(), f"/run/user/{os.getuid()}", *homes()}
    software = {sys.prefix, sys.base_prefix, ROOT, *os.environ.get("PYTHONPATH", "").split(":")}
    software |= {os.path.join(home, name) for home in homes() for name in _ANSIBLE_IN_HOME}

    command = ["bwrap", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
    command += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    # Each layer lies over those before it: an instance inside the checkout is hidden too.
    command += _empty(emptied) + _show(software - emptied) + _empty(hidden) + _show(readable)
    for inside, real in (writable or {}).items():
        command += ["--bind", real, inside]
    return command


def homes() -> set[str]:
    """Ansible uses the account's home for some things and `$HOME` for others."""
    found = {os.environ.get("HOME", "/")}
    with suppress(KeyError):  # A container may run as a user with no account.
        found.add(pwd.getpwuid(os.getuid()).pw_dir)
    return {os.path.realpath(home) for home in found if os.path.isdir(home)} - {"/"}


def why_sandbox_fails(hidden: list[str]) -> str | None:
    """Try the sandbox. Return what is wrong, or None if it works."""
    if not shutil.which("bwrap"):
        return "bwrap is not on the PATH. Install the bubblewrap package."
    command = [*sandbox_command(hidden), "--chdir", "/", *python_command(__name__)]
    tried = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if tried.returncode == 0:
        return None
    cause = tried.stderr.strip().rpartition("\n")[2]
    return (
        f"it does not work ({cause}). It needs the kernel to allow this user to make "
        "namespaces, and playdeck installed outside the instance and PLAYDECK_KEY_DIRS."
    )


def main() -> None:
    """What the trial runs inside: that it was imported at all shows that playdeck is visible."""


def _empty(folders: Iterable[str]) -> list[str]:
    real = sorted({os.path.realpath(each) for each in folders if os.path.isdir(each)})
    return [word for folder in real for word in ("--tmpfs", folder)]


def _show(paths: Iterable[str]) -> list[str]:
    existing = {each for each in paths if os.path.isabs(each) and Path(each).exists()} - {"/"}
    return [word for path in sorted(existing) for word in ("--ro-bind", path, path)]

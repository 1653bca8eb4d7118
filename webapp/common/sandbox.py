"""The bubblewrap command that keeps a program away from the server's own files."""

import os
import pwd
import shutil
import site
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from webapp.common.spawning import ROOT

# /run has the sockets of Docker and systemd, and a container's secrets.
_ALWAYS_HIDDEN = ("/run", "/var/tmp", "/var/backups")
_NEEDED_IN_RUN = ("/run/systemd/resolve", "/run/systemd/userdb", "/run/nscd", "/run/current-system")
_ANSIBLE_IN_HOME = (".ansible.cfg", ".ansible/collections", ".ansible/plugins", ".ansible/roles")
_TEMPORARY_IN_HOME = (".ansible", ".ansible_async", ".cache")


@dataclass
class Sandbox:
    """What one machine's sandbox hides, and what its settings let through."""

    hidden: list[str] = field(default_factory=list)
    readable: list[str] = field(default_factory=list)
    writable: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    """Names of the server's environment variables. `*` is a wildcard."""

    def command(
        self,
        readable: Iterable[str | Path] = (),
        writable: Iterable[str | Path] = (),
        moved: Mapping[str, Path] | None = None,
    ) -> list[str]:
        """The words to put before a command. `moved` maps a writable path to the real one.

        A write works only in what is `writable`, and in the folders that are meant to be temporary.
        """
        hidden = self.hidden_folders()
        temporary = temporary_in_home()
        out_of_sight = [*hidden, *_real(temporary_folders())]
        needed = [each for each in _software() if is_in_any(each, out_of_sight)]

        def bound(option: str, paths: Iterable[str | Path]) -> dict[str, list[str]]:
            found = {}
            for path in filter(os.path.exists, map(str, paths)):
                real = os.path.realpath(path)
                # A link on the way may itself be out of sight.
                for place in {real, path if is_in_any(path, out_of_sight) else real}:
                    found[place] = [option, real, place]
            return found

        # For one path, a later line wins.
        mounts = bound("--ro-bind", needed) | _empty([*hidden, *temporary])
        mounts |= bound("--ro-bind", [*self.readable, *readable])
        mounts |= bound("--bind", [*self.writable, *writable])
        mounts |= _empty(_real(temporary_folders()))
        mounts |= {place: ["--bind", str(real), place] for place, real in (moved or {}).items()}
        for path in temporary:
            if mounts[os.path.dirname(path)][0] != "--tmpfs" and not os.path.isdir(path):
                del mounts[path]  # The home folder is shown, and nothing can be made in it.
        for file in map(os.path.realpath, filter(os.path.isfile, self.hidden)):
            above = max((each for each in mounts if is_in_any(file, [each])), key=len, default=None)
            if above not in out_of_sight or mounts[str(above)][0] == "--ro-bind":
                mounts[file] = ["--ro-bind", os.devnull, file]

        # By its full path, since a run's PATH starts with folders that its project fills.
        command = [shutil.which("bwrap") or "/usr/bin/bwrap", "--unshare-pid", "--unshare-ipc"]
        command += ["--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        # A deeper path lies over its parents: an instance in a project's folder stays hidden.
        for place in sorted(mounts, key=lambda each: Path(each).parts):
            command += mounts[place]
        for place in hidden:
            if mounts[place][0] == "--tmpfs":
                command += ["--remount-ro", place]
        return command

    def hidden_folders(self) -> list[str]:
        agents = os.path.dirname(os.environ.get("SSH_AUTH_SOCK", ""))
        folders = _real([*_ALWAYS_HIDDEN, *homes(), agents, *self.hidden])
        return sorted(folders - _real(temporary_folders()))


def homes() -> set[str]:
    """Ansible uses the account's home for some things and `$HOME` for others."""
    found = {os.environ.get("HOME", "/")}
    with suppress(KeyError):  # A container may run as a user with no account.
        found.add(pwd.getpwuid(os.getuid()).pw_dir)
    return _real(found) - _real(temporary_folders())


def temporary_folders() -> set[str]:
    return {"/tmp", tempfile.gettempdir()}


def temporary_in_home() -> list[str]:
    return [os.path.join(home, name) for home in homes() for name in _TEMPORARY_IN_HOME]


def ending_with_it() -> list[str]:
    """The folders that a sandbox can write to, and takes with it."""
    return sorted({*temporary_folders(), *temporary_in_home(), "/dev/shm"})


def is_in_any(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def _software() -> set[str]:
    found = {sys.prefix, sys.base_prefix, os.path.join(ROOT, "webapp"), site.getusersitepackages()}
    found |= {*os.environ.get("PYTHONPATH", "").split(":"), *_NEEDED_IN_RUN}
    found |= {os.path.join(home, name) for home in homes() for name in _ANSIBLE_IN_HOME}
    found |= {os.environ.get("ANSIBLE_CONFIG", ""), "/etc/resolv.conf"}
    absolute = set(filter(os.path.isabs, found))
    return absolute | set(map(os.path.realpath, absolute))


def _real(folders: Iterable[str]) -> set[str]:
    return {os.path.realpath(each) for each in folders if os.path.isdir(each)} - {"/"}


def _empty(folders: Iterable[str]) -> dict[str, list[str]]:
    return {folder: ["--tmpfs", folder] for folder in folders}

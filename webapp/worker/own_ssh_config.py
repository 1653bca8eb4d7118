"""Putting playdeck's policy around a configuration file that a project gives to `ssh -F`.

ssh reads only one such file, so the run's `ssh` command calls this to make one of the two. The
project's is copied and not just included, since ssh is strict about who owns an included file.
"""

import glob
import hashlib
import os
import re
import shlex
import sys
from pathlib import Path

from webapp.worker import notices
from webapp.worker.scratch import Scratch
from webapp.worker.ssh_policy import (
    WHY_OWN_SOCKETS,
    fixed_lines,
    host_key_lines,
    known_hosts_line,
    write_config,
)

LASTING = ".lasting"
"""Marks a result that holds for as long as the project's file stays the same."""

_SETTING = re.compile(r"\s*(\w+)(?:\s*=\s*|\s+)(.*?)\s*")
_SSH_BY_ITS_PATH = re.compile(
    r"(?i)^(\s*ProxyCommand[\s=]+(?:exec )?)(?:/usr(?:/local)?)?/bin/ssh "
)
_DEEPEST_INCLUDE = 16
_YES, _NO = ("yes", "true"), ("no", "false")


def main() -> None:
    known_hosts, own, result, key_name = sys.argv[1:]
    scratch = Scratch(Path(result).parent)
    key_file = scratch.path / f"{key_name}.pub" if key_name else None
    copier = _Copier(scratch, known_hosts, has_key=bool(key_file))
    try:
        copy = copier.copy(own)
    except OSError as error:
        where = "" if os.path.isabs(error.filename) else " The path starts where Ansible runs."
        sys.exit(f"Cannot read the ssh configuration {error.filename}: {error.strerror}.{where}")
    except ValueError as error:
        sys.exit(f"The ssh configuration {own} has a bad Include: {error}.")
    # Whoever refuses first contacts has put the keys where ssh looks by itself.
    host_keys = host_key_lines(known_hosts, "~/.ssh/known_hosts" if copier.is_strict else "")
    lines = [*fixed_lines(scratch, key_file), f"Include {copy}", *host_keys, ""]
    write_config(Path(result), "\n".join(lines))
    if not copier.has_includes:
        Path(result + LASTING).touch()


class _Copier:
    """Copies a file and those that it includes, line for line, so that ssh's errors still fit."""

    def __init__(self, scratch: Scratch, known_hosts: str, has_key: bool) -> None:
        self.is_strict = False
        self.has_includes = False
        self._scratch = scratch
        self._known_hosts = known_hosts
        self._has_key = has_key

    def copy(self, name: str, depth: int = 0) -> Path:
        if depth > _DEEPEST_INCLUDE:
            raise ValueError("the files include each other")
        lines = Path(name).read_text(errors="surrogateescape").split("\n")
        text = "\n".join(self._adapted(line, name, depth) for line in lines)
        digest = hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
        plain_name = re.sub(r"[^\w.-]", "_", os.path.basename(name), flags=re.ASCII)
        path = self._scratch.path / f"copy-{digest}-{plain_name[:100]}"
        write_config(path, text)
        return path

    def _adapted(self, line: str, name: str, depth: int) -> str:
        if not (setting := _SETTING.fullmatch(line)):
            return line
        keyword, value = setting[1].lower(), setting[2]
        word = value.partition("#")[0].strip('" \t').lower()
        if why := self._why_overruled(keyword, word):
            notices.leave(self._scratch, f"`{setting[1]} {value}` in {name} is overruled: {why}.")
        match keyword:
            case "stricthostkeychecking" if word in _YES:
                self.is_strict = True
            case "stricthostkeychecking":
                return "StrictHostKeyChecking accept-new"
            case "userknownhostsfile":
                return known_hosts_line(self._known_hosts, "" if word == "none" else value) or line
            case "proxycommand":
                return _SSH_BY_ITS_PATH.sub(r"\1ssh ", line)
            case "include":
                self.has_includes = True
                copies = [str(self.copy(each, depth + 1)) for each in _included(value)]
                return f"Include {' '.join(copies)}" if copies else ""
        return line

    def _why_overruled(self, keyword: str, word: str) -> str | None:
        match keyword:
            case "stricthostkeychecking" if word not in (*_YES, "accept-new"):
                return "playdeck learns a new host's key without asking, and refuses a changed one"
            case "userknownhostsfile":
                return "playdeck reads that file too, but keeps the keys that it learns in its own"
            case "hashknownhosts" | "updatehostkeys" if word not in _NO:
                return "playdeck keeps each key as it learned it, so that it can list and forget it"
            case "controlpath" if word != "none":
                return WHY_OWN_SOCKETS
            case "identityagent" if self._has_key and word.strip("${}") != "ssh_auth_sock":
                return "the credential's key is in the run's own agent"
            case "identitiesonly" if self._has_key and word in _NO:
                return "the run's agent holds other hosts' keys too"
        return None


def _included(patterns: str) -> list[str]:
    found = []
    for pattern in shlex.split(patterns, comments=True):
        path = os.path.expanduser(os.path.expandvars(pattern))
        found += sorted(glob.glob(os.path.join(os.path.expanduser("~/.ssh"), path)))
    return list(filter(os.path.isfile, found))

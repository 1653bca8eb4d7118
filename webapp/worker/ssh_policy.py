"""playdeck's rules for ssh, as the lines of a configuration file. There the first value wins."""

import glob
import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from webapp.rundir.job import SSH_OPTIONS
from webapp.worker import certificates
from webapp.worker.scratch import Scratch

_OPTION = r"""(?:^|\s)["']?-\w*o[\s"']*"""
_CONSEQUENCES = {
    rf"{_OPTION}(?i:(StrictHostKeyChecking)[\s=\"']+(?:no|off|false))": (
        "a host whose key has changed is not refused"
    ),
    rf"{_OPTION}(?i:(StrictHostKeyChecking)[\s=\"']+(?:yes|true|ask))": (
        "a new host's key is not learned"
    ),
    rf"{_OPTION}(?i:(UserKnownHostsFile))": (
        "the host keys that playdeck knows are neither checked nor added to"
    ),
    rf"{_OPTION}(?i:(HashKnownHosts)[\s=\"']+(?:yes|true))": (
        "playdeck cannot list the host keys that this run learns"
    ),
    rf"{_OPTION}(?i:(IdentityAgent))": "a credential's key, in the run's own agent, is not used",
    r"""(?:^|\s)["']?(-S)""": "the run's own control sockets are not used",
}
WHY_OWN_SOCKETS = "each run has its own sockets, so that none uses another's login"
_MACHINES_CONFIG = "/etc/ssh/ssh_config"
_INCLUDE = re.compile(r"(?im)^[ \t]*Include[ \t=]+(.*)")
_DEEPEST_INCLUDE = 16


def config_text(
    scratch: Scratch, known_hosts: str | None, key_file: Path | None, includes: list[str]
) -> str:
    lines = [*fixed_lines(scratch, key_file), *host_key_lines(known_hosts)]
    return "\n".join([*lines, *(f"Include {each}" for each in includes), ""])


def machines_configs(scratch: Scratch, is_sandboxed: bool) -> list[str]:
    """In a sandbox root's files look like nobody's, and ssh refuses them. So it gets copies."""
    return (
        _copies(scratch, _MACHINES_CONFIG) if is_sandboxed else ["~/.ssh/config", _MACHINES_CONFIG]
    )


def _copies(scratch: Scratch, patterns: str, depth: int = 0) -> list[str]:
    def with_copies(include: re.Match[str]) -> str:
        copies = _copies(scratch, include[1], depth + 1) if depth < _DEEPEST_INCLUDE else []
        return f"Include {' '.join(copies)}" if copies else ""

    copies = []
    for pattern in shlex.split(patterns, comments=True):
        for path in sorted(glob.glob(os.path.join(os.path.dirname(_MACHINES_CONFIG), pattern))):
            with suppress(OSError):
                text = _INCLUDE.sub(with_copies, Path(path).read_text(errors="surrogateescape"))
                copy = (
                    scratch.path / f"machine-{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
                )
                write_config(copy, text)
                copies.append(str(copy))
    return copies


def fixed_lines(scratch: Scratch, key_file: Path | None) -> list[str]:
    """What no other file may change."""
    lines = [f"ControlPath {scratch.connections}/%C", "HashKnownHosts no", "UpdateHostKeys no"]
    if key_file:
        # A jump host is offered its target's key first, before the agent's others use up its tries.
        lines += [f"IdentityFile {key_file}", "IdentityAgent SSH_AUTH_SOCK"]
        if (certificate := certificates.file_beside(key_file)).exists():
            lines.append(f"CertificateFile {certificate}")
    return lines


def host_key_lines(known_hosts: str | None, also_read: str = "") -> list[str]:
    return ["StrictHostKeyChecking accept-new", known_hosts_line(known_hosts, also_read)]


def known_hosts_line(known_hosts: str | None, also_read: str = "") -> str:
    """ssh reads all the files of this line, and adds to the first."""
    if not known_hosts:
        return ""
    quoted = known_hosts.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'UserKnownHostsFile "{quoted}" {also_read}'


def write_config(path: Path, text: str, mode: int = 0o600) -> None:
    """In one step, since another ssh may be reading it; and private, or ssh refuses it."""
    draft = path.with_name(f".draft-{os.getpid()}")
    draft.touch(mode=mode)
    draft.write_text(text, errors="surrogateescape")
    draft.replace(path)


def notes_on(options: list[str]) -> Iterator[str]:
    """They win, as on ssh's own command line. The run's `ssh` tells of those that do not."""
    for name, _, arguments in (each.partition("=") for each in options):
        for pattern, consequence in _CONSEQUENCES.items() if name in SSH_OPTIONS else ():
            if found := re.search(pattern, arguments):
                yield f"`{found[1]}` in {name} wins over playdeck's own setting: {consequence}."

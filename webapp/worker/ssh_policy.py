"""playdeck's rules for ssh, as the lines of a configuration file. There the first value wins."""

import os
from pathlib import Path

from webapp.worker import certificates
from webapp.worker.scratch import Scratch

WHY_OWN_SOCKETS = "each run has its own sockets, so that none uses another's login"
_MACHINES_CONFIG = ("Include ~/.ssh/config", "Include /etc/ssh/ssh_config")


def config_text(
    scratch: Scratch, known_hosts: str | None, key_file: Path | None, use_machines_config: bool
) -> str:
    lines = [*fixed_lines(scratch, key_file), *host_key_lines(known_hosts)]
    return "\n".join([*lines, *(_MACHINES_CONFIG if use_machines_config else ()), ""])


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


def write_config(path: Path, text: str) -> None:
    """In one step, since another ssh may be reading it; and private, or ssh refuses it."""
    draft = path.with_name(f".draft-{os.getpid()}")
    draft.touch(mode=0o600)
    draft.write_text(text, errors="surrogateescape")
    draft.replace(path)

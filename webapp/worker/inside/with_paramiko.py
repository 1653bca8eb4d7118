"""Making paramiko follow playdeck's host key policy, and log in with a key in the run's agent."""

import base64
import functools
import getpass
import subprocess
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from webapp.rundir.job import Job
from webapp.worker import certificates
from webapp.worker.host_keys import advice_for
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around
from webapp.worker.inside.library_login import (
    ansibles_connection,
    as_agents_key,
    known_hosts_for,
    known_hosts_name,
)
from webapp.worker.scratch import Scratch

_MACHINES_KNOWN_HOSTS = "/etc/ssh/ssh_known_hosts"


def adapt(job: Job, scratch: Scratch) -> None:
    import paramiko

    @around(Change.PARAMIKO)
    def connect(original: Any, client: Any, hostname: str, *arguments: Any, **options: Any) -> Any:
        proceed = functools.partial(original, client, hostname, *arguments, **options)
        if not (connection := ansibles_connection(client._policy)):
            return proceed()
        name = known_hosts_name(hostname, options.get("port"))
        if known_hosts := known_hosts_for(connection, job):
            _use_known_hosts(client, name, known_hosts)
        try:
            if key_file := as_agents_key(options.get("key_filename"), scratch):
                return _connect_with_agent(client, proceed, key_file, options.get("username"))
            return proceed()
        except paramiko.BadHostKeyException:
            client.close()
            raise paramiko.SSHException(advice_for(name, job)) from None


class _Learn:
    def __init__(self, known_hosts: str) -> None:
        self._known_hosts = known_hosts

    def missing_host_key(self, _client: Any, name: str, key: Any) -> None:
        # Only appended to, as ssh does: other runs write to it too.
        with open(self._known_hosts, "a") as file:
            file.write(f"{name} {key.get_name()} {key.get_base64()}\n")


def _use_known_hosts(client: Any, name: str, known_hosts: str) -> None:
    import paramiko

    client._system_host_keys.clear()  # Ansible has loaded the account's own.
    client.set_missing_host_key_policy(_Learn(known_hosts))
    for file in (_MACHINES_KNOWN_HOSTS, known_hosts):
        # paramiko's own reader knows no wildcard, and gives up at a line that it cannot read.
        command = ["ssh-keygen", "-q", "-F", name, "-f", file]
        found = subprocess.run(command, capture_output=True, text=True, errors="replace")
        for line in found.stdout.splitlines():
            with suppress(paramiko.SSHException, paramiko.hostkeys.InvalidHostKey):
                if entry := paramiko.hostkeys.HostKeyEntry.from_line(line):
                    client.get_host_keys().add(name, entry.key.get_name(), entry.key)


def _connect_with_agent(
    client: Any, connect: Callable[..., Any], key_file: Path, user: str | None
) -> None:
    import paramiko

    # Only this key: the agent's others would use up the host's tries.
    connect = functools.partial(connect, key_filename=None, allow_agent=False, look_for_keys=False)
    with closing(paramiko.Agent()) as agent:
        key = paramiko.AgentKey(agent, base64.b64decode(key_file.read_text().split()[1]))
        if (certificate := certificates.file_beside(key_file)).exists():
            key.public_blob = paramiko.PublicBlob.from_file(str(certificate))
        try:
            connect(pkey=key)
        except paramiko.AuthenticationException:
            if not key.public_blob:
                raise
            key.public_blob = None  # The host may know the key, and not its authority.
            client.get_transport().auth_publickey(user or getpass.getuser(), key)

"""A run's own SSH set-up: its agent, its host key policy and its control sockets.

The policy goes in a configuration file because a jump host inherits `-F`, but no `-o`.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from webapp.rundir.job import Job, Login
from webapp.rundir.vocabulary import Reason
from webapp.worker import scratch as scratch_folder
from webapp.worker.scratch import Scratch
from webapp.worker.verdict import CannotRun

_SSH = """#!/bin/sh
own_socket=
for argument; do
    case $argument in
        'IdentityFile="{scratch}'/*)
            key=${{argument#*\\"}}
            export PLAYDECK_SSH_CONFIG="${{key%.pub\\"}}.config" ;;
        'ControlPath="{scratch}'/*) own_socket=1 ;;
        {scratch}/key-*.pub) export PLAYDECK_SSH_CONFIG="${{argument%.pub}}.config" ;;
        # Mitogen always says this, in these words, and so would refuse every first contact.
        'StrictHostKeyChecking yes') set -- -o StrictHostKeyChecking=accept-new "$@" ;;
    esac
done
case "$*" in *ConnectTimeout=*) set -- {only_named_keys} "$@" ;; esac
[ "$own_socket" ] || set -- -o 'ControlPath={connections}/%C' "$@"
exec {program} -F "${{PLAYDECK_SSH_CONFIG:-{scratch}/ssh.config}}" "$@"
"""
_COPIER = """#!/bin/sh
exec {program} -S {scratch}/bin/ssh "$@"
"""


def public_key_file(scratch: Scratch, public_key: str) -> Path:
    return scratch.path / f"key-{hashlib.sha256(public_key.encode()).hexdigest()[:16]}.pub"


def write_client_config(
    scratch: Scratch, logins: list[Login], known_hosts: str | None, use_machines_config: bool = True
) -> None:
    """Put `ssh`, `scp` and `sftp` commands that follow our policy in `scratch.bin`."""
    policy = ["StrictHostKeyChecking accept-new", f"ControlPath {scratch.connections}/%C"]
    if known_hosts:
        quoted = known_hosts.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
        policy += [f'UserKnownHostsFile "{quoted}"', "HashKnownHosts no", "UpdateHostKeys no"]
    if use_machines_config:
        policy += ["Include ~/.ssh/config", "Include /etc/ssh/ssh_config"]
    policy.append("")
    (scratch.path / "ssh.config").write_text("\n".join(policy))
    public_keys = {login.public_key for login in logins if login.public_key}
    for public_key in public_keys:
        path = public_key_file(scratch, public_key)
        path.touch(mode=0o600)
        path.write_text(public_key + "\n")
        # A jump host is offered its target's key first, before the agent's others use up its tries.
        path.with_suffix(".config").write_text("\n".join([f"IdentityFile {path}", *policy]))

    scratch.bin.mkdir()
    scratch.connections.mkdir()
    for name, script in (("ssh", _SSH), ("scp", _COPIER), ("sftp", _COPIER)):
        if program := shutil.which(name):
            wrapper = scratch.bin / name
            wrapper.write_text(
                script.format(
                    program=shlex.quote(program),
                    scratch=scratch.path,
                    connections=scratch.connections,
                    # An agent with many keys would trip the host's MaxAuthTries.
                    only_named_keys="-o IdentitiesOnly=yes" if public_keys else "",
                )
            )
            wrapper.chmod(0o700)


def start_agent(scratch: Scratch, job: Job) -> subprocess.Popen[bytes] | None:
    """Start an agent that holds the job's keys, which so never touch the disk."""
    keys = list(dict.fromkeys(login.ssh_key for login in job.logins if login.ssh_key))
    if not keys:
        return None
    env = {
        "PATH": os.environ.get("PATH", os.defpath),
        "SSH_AUTH_SOCK": str(scratch.agent),
        scratch_folder.VARIABLE: str(scratch.path),
    }
    try:
        agent = subprocess.Popen(
            ["ssh-agent", "-D", "-a", str(scratch.agent)], stdout=subprocess.PIPE, env=env
        )
    except FileNotFoundError as error:
        message = "ssh-agent is not installed. Install the OpenSSH client on the server."
        raise CannotRun(Reason.BAD_CREDENTIAL, message) from error
    if agent.stdout:
        agent.stdout.readline()  # It prints its address once it listens.
    for key in keys:
        added = subprocess.run(["ssh-add", "-"], input=key, text=True, env=env, capture_output=True)
        if added.returncode:
            agent.kill()
            raise CannotRun(Reason.BAD_CREDENTIAL, f"ssh-add refused a key: {added.stderr.strip()}")
    return agent

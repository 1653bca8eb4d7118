"""A run's own SSH set-up: its agent, its host key policy and its control sockets.

The policy goes in a configuration file because a jump host inherits `-F`, but no `-o`.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from webapp.common.spawning import python_command
from webapp.rundir.job import Job, Login
from webapp.rundir.vocabulary import Reason
from webapp.worker import certificates, notices, own_ssh_config
from webapp.worker import scratch as scratch_folder
from webapp.worker.cannot_run import CannotRun
from webapp.worker.scratch import Scratch
from webapp.worker.ssh_policy import WHY_OWN_SOCKETS, config_text, machines_configs, write_config

# It reads the options as ssh does: they may be bundled, and may follow the host but not a command.
_SSH = """#!/bin/sh
program={program}
letter= operands=0 own_config= own_socket= is_ansibles= is_mitogens= is_strict=
socket='{connections}/%C'
# Mitogen's command unpacks its own code. It words its options with a space, before the user's.
# It keeps its connection open by itself, and a shared one would outlast `reset_connection`.
case $* in *zlib.decompress*) is_mitogens=1 socket=none ;; esac
case $* in *StrictHostKeyChecking[=\\ ]yes*) is_strict=$is_mitogens ;; esac
for word; do
    shift
    if [ -z "$letter" ]; then
        case $operands$word in
            [01]--) operands=2; set -- "$@" --; continue ;;
            [01]-?*) ;;
            *) operands=$((operands + 1)); set -- "$@" "$word"; continue ;;
        esac
        flags=${{word%%[BbcDEeFIiJLlmOoPpQRSWw]*}}
        [ "$flags" = - ] || set -- "$@" "$flags"
        rest=${{word#"$flags"}}
        word=${{rest#?}}
        letter=${{rest%"$word"}}
        [ "$word" ] || continue
    fi
    case $letter$word in
        F*) own_config=$word letter=; continue ;;
        # With the first, Mitogen would refuse every first contact. The others would beat the user.
        'oStrictHostKeyChecking yes') [ "$is_mitogens" ] && letter= is_mitogens= && continue ;;
        'oStrictHostKeyChecking no' | o*'KnownHostsFile /dev/null')
            [ "$is_strict" ] && letter= is_mitogens= && continue ;;
        oProxyCommand?/usr/bin/ssh\\ * | oProxyCommand?/bin/ssh\\ * | oProxyCommand?"$program "*)
            word="ProxyCommand=ssh ${{word#*/ssh }}" ;;
        'oIdentityFile="{scratch}'/key-*|i{scratch}/key-*)
            key=${{word##*/}}
            export PLAYDECK_SSH_KEY="${{key%.pub*}}" ;;
        'oControlPath="{scratch}'/*) own_socket=1 ;;
        # One in quotes comes from Ansible's `control_path`, of which the log has told already.
        oControlPath[=\\ ][/~]*) {mention_socket} ;;
        oConnectTimeout=*) is_ansibles=1 ;;
    esac
    set -- "$@" "-$letter" "$word"
    letter=
done
[ -z "$letter" ] || set -- "$@" "-$letter"
[ -z "$is_ansibles" ] || set -- {only_named_keys} "$@"
[ "$own_socket" ] || set -- -o "ControlPath=$socket" "$@"

config={scratch}/${{PLAYDECK_SSH_KEY:-ssh}}.config
if [ "$own_config" ]; then
    case $own_config in
        [Nn][Oo][Nn][Ee]) own_config=/dev/null ;;
        '~/'*) own_config=$HOME/${{own_config#??}} ;;
    esac
    # Named by its content, since a play may write the file that the next one uses.
    sum=$(cksum 2>/dev/null <"$own_config")
    config={scratch}/own-${{sum% *}}-${{sum#* }}-$PLAYDECK_SSH_KEY.config
    [ -e "$config{lasting}" ] || {adopt} "$own_config" "$config" "$PLAYDECK_SSH_KEY" || exit 255
fi
exec "$program" -F "$config" "$@"
"""
_COPIER = """#!/bin/sh
program={program}
exec "$program" -S {scratch}/bin/ssh "$@"
"""
_WRAPPERS = {"ssh": _SSH, "scp": _COPIER, "sftp": _COPIER}
_SOCKET_OVERRULED = f"`-o ControlPath` among ssh's arguments is overruled: {WHY_OWN_SOCKETS}."


def public_key_file(scratch: Scratch, login: Login) -> Path:
    """It stands for the login's key, which is in the agent, and for its certificate."""
    digest = hashlib.sha256(f"{login.public_key}{login.certificate}".encode()).hexdigest()
    return scratch.path / f"key-{digest[:16]}.pub"


def write_client_config(
    scratch: Scratch, logins: list[Login], known_hosts: str | None, is_sandboxed: bool
) -> None:
    """Put `ssh`, `scp` and `sftp` commands that follow our policy in `scratch.bin`."""
    includes = machines_configs(scratch, is_sandboxed)
    write_config(scratch.path / "ssh.config", config_text(scratch, known_hosts, None, includes))
    with_key = {public_key_file(scratch, each): each for each in logins if each.public_key}
    for path, login in with_key.items():
        write_config(path, f"{login.public_key}\n")
        if login.certificate:
            write_config(certificates.file_beside(path), f"{login.certificate}\n")
            if lapse := certificates.lapse(login.certificate):
                notices.leave(scratch, lapse)
        text = config_text(scratch, known_hosts, path, includes)
        write_config(path.with_suffix(".config"), text)

    scratch.bin.mkdir()
    scratch.connections.mkdir()
    adopt = python_command(own_ssh_config.__name__, known_hosts or "")
    for name, script in _WRAPPERS.items():
        if program := shutil.which(name):
            wrapper = scratch.bin / name
            wrapper.write_text(
                script.format(
                    program=shlex.quote(program),
                    scratch=scratch.path,
                    connections=scratch.connections,
                    # An agent with many keys would trip the host's MaxAuthTries.
                    only_named_keys="-o IdentitiesOnly=yes" if with_key else "",
                    mention_socket=notices.leaving_command(scratch, _SOCKET_OVERRULED),
                    adopt=shlex.join(adopt),
                    lasting=own_ssh_config.LASTING,
                )
            )
            wrapper.chmod(0o700)


def following_policy(program: str, scratch: Scratch) -> str:
    """For an `ssh`, `scp` or `sftp` that is named by its path, and so is not the run's own."""
    ours = scratch.bin / os.path.basename(program)
    if "/" not in program or ours.name not in _WRAPPERS or not ours.exists():
        return program
    wrapper = scratch.bin / f"{ours.name}-{hashlib.sha256(os.fsencode(program)).hexdigest()[:12]}"
    if not (wrapper.exists() or os.path.realpath(program) == str(ours.resolve())):
        shell, _names_the_program, rest = ours.read_text().split("\n", 2)
        write_config(wrapper, f"{shell}\nprogram={shlex.quote(program)}\n{rest}", mode=0o700)
    return str(wrapper if wrapper.exists() else ours)


def start_agent(scratch: Scratch, job: Job) -> subprocess.Popen[bytes] | None:
    """Start an agent that holds the job's keys, which so never touch the disk."""
    certificates.check_logins(job)
    keys = {public_key_file(scratch, each): each.ssh_key for each in job.logins if each.ssh_key}
    if not keys:
        return None
    env = {
        "PATH": os.environ.get("PATH", os.defpath),
        "SSH_AUTH_SOCK": str(scratch.agent),
        scratch_folder.VARIABLE: str(scratch.path),
    }
    try:
        # The agent is outside the sandbox, so -P keeps a run from having it load any library.
        command = ["ssh-agent", "-D", "-P", "none", "-a", str(scratch.agent)]
        agent = subprocess.Popen(command, stdout=subprocess.PIPE, env=env)
    except FileNotFoundError as error:
        message = "ssh-agent is not installed. Install the OpenSSH client on the server."
        raise CannotRun(Reason.BAD_CREDENTIAL, message) from error
    if agent.stdout:
        agent.stdout.readline()  # It prints its address once it listens.
    for public_file, key in keys.items():
        if refusal := _add_key(key, public_file, env):
            agent.kill()
            raise CannotRun(Reason.BAD_CREDENTIAL, f"ssh-add refused a key: {refusal}")
    return agent


def _add_key(key: str, public_file: Path, env: dict[str, str]) -> str | None:
    """Return why that failed, if it did."""
    # ssh-add takes a certificate only from beside a key's file, so its input gets that name.
    name = public_file.with_suffix("")
    name.symlink_to("/dev/stdin")
    source = name if certificates.file_beside(public_file).exists() else "-"
    added = subprocess.run(["ssh-add", source], input=key, text=True, env=env, capture_output=True)
    name.unlink()
    return added.stderr.strip() if added.returncode else None

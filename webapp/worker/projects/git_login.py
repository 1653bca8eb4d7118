"""The environment in which git reaches a project's repository.

The key is in an agent that ends before Ansible starts, and the token is in a variable that only
the repository's own server is offered. Neither is in a file or on a command line.
"""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from webapp.common.git_urls import TRANSPORTS, transport_of
from webapp.common.sandbox import Sandbox
from webapp.rundir.job import Job, Login, Source
from webapp.worker import certificates, ssh
from webapp.worker import scratch as scratch_folder
from webapp.worker.scratch import Scratch
from webapp.worker.server_variables import inherited

# Others, such as GIT_SSH_COMMAND or LD_PRELOAD, would run an editor's code outside the sandbox.
_FROM_CREDENTIAL = re.compile(
    r"(?i:(https?|all|no)_proxy)|GIT_SSL_CAINFO|SSL_CERT_FILE|ANSIBLE_GALAXY_SERVER\w*"
)
_OF_ANOTHER_REPOSITORY = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|NAMESPACE)"
)
_SETTINGS = (
    ("core.hooksPath", os.devnull),
    ("core.fsmonitor", "false"),
    ("core.autocrlf", "false"),
    ("advice.detachedHead", "false"),
    ("protocol.version", "2"),
    # In the background it would outlast the cache's lock.
    ("gc.autoDetach", "false"),
    ("maintenance.autoDetach", "false"),
)
_HELPER = (
    """!f() { printf 'username=%s\\npassword=%s\\n' "$PLAYDECK_USER" "$PLAYDECK_TOKEN"; }; f"""
)
_ANY_USER = "x-access-token"


@contextmanager
def git_environment(
    source: Source, scratch: Scratch, folder: Path, known_hosts: str | None, sandbox: Sandbox | None
) -> Iterator[dict[str, str]]:
    servers = inherited(sandbox, for_fetching=True)
    env = {k: v for k, v in servers.items() if not _OF_ANOTHER_REPOSITORY.fullmatch(k)}
    env |= {k: v for k, v in source.env.items() if _FROM_CREDENTIAL.fullmatch(k)}
    env |= {
        scratch_folder.VARIABLE: str(scratch.path),
        "LC_ALL": "C.UTF-8",
        "LANGUAGE": "",
        "GIT_ALLOW_PROTOCOL": ":".join(TRANSPORTS),
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "SSH_ASKPASS": "",
    }
    settings = list(_SETTINGS)
    login, url = source.login, source.git_url or ""
    if login.password and transport_of(url) in ("http", "https"):
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        # The empty one turns off the server's own helpers, which might store the token.
        settings += [("credential.helper", ""), (f"credential.{origin}.helper", _HELPER)]
        env["PLAYDECK_USER"] = login.username or parts.username or _ANY_USER
        env["PLAYDECK_TOKEN"] = login.password.strip()
    taken = int(env.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(settings, taken):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    env["GIT_CONFIG_COUNT"] = str(taken + len(settings))

    own = Scratch(folder)
    login = Login() if source.offline else login
    ssh.write_client_config(own, [login], known_hosts, bool(sandbox))
    env["GIT_SSH_COMMAND"] = _ssh_command(login, own)
    env["GIT_SSH_VARIANT"] = "ssh"
    agent = ssh.start_agent(own, Job("", run_login=login))
    try:
        yield env | ({"SSH_AUTH_SOCK": str(own.agent)} if agent else {})
    finally:
        if agent:
            agent.kill()
            agent.communicate()


def _ssh_command(login: Login, own: Scratch) -> str:
    # In the file, the credential's user gives way to one in the URL.
    lines = [f"User {login.username}"] if re.fullmatch(r"[\w.@+-]+", login.username or "") else []
    lines += ["BatchMode yes", "ControlPath none", "ConnectTimeout 30", "ServerAliveInterval 30"]
    if login.public_key:
        with_key = ssh.public_key_file(own, login).with_suffix(".config")
        lines += ["IdentitiesOnly yes", f"Include {with_key}"]
    else:
        lines.append(f"Include {own.path}/ssh.config")
    config = own.path / "git.config"
    config.write_text("\n".join([*lines, ""]))
    command = shlex.join(["ssh", "-F", str(config)])
    if lapse := certificates.lapse(login.certificate):
        # Among git's errors, it explains a refusal.
        return f"printf '%s\\n' {shlex.quote(lapse)} >&2; {command}"
    return command

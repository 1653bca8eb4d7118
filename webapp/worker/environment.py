"""The environment variables that Ansible runs with."""

import locale
import os
import sysconfig
from collections.abc import Container
from functools import cache
from pathlib import Path

from webapp.common.sandbox import Sandbox
from webapp.rundir.job import Job
from webapp.worker import ansible_config
from webapp.worker import scratch as scratch_folder
from webapp.worker.own_settings import own_settings
from webapp.worker.scratch import Scratch
from webapp.worker.server_variables import inherited

Environment = dict[str, str]

_CONFIG = "ANSIBLE_CONFIG"
_ALWAYS_INSTALLED = "C.UTF-8"
_NEVER_ASK = {"SSH_ASKPASS_REQUIRE": "never", "GIT_TERMINAL_PROMPT": "0"}
_QUIET_DSA = "ignore:DSA is deprecated"
_READ_BY_ANSIBLE = ("ANSIBLE_", "_ANSIBLE_", "NO_COLOR", "OPENSSL_", "CRYPTOGRAPHY_")
_NEEDED_TO_START = (
    "PATH",
    "HOME",
    "LANG",
    "LC_",
    "PYTHON",
    "LD_",
    "TMPDIR",
    scratch_folder.VARIABLE,
)


def base_environment(scratch: Scratch, sandbox: Sandbox | None) -> Environment:
    """For an Ansible that runs in no project."""
    env = _common(scratch, sandbox)
    return env | own_settings(scratch, env, {})[0]


def job_environment(
    job: Job, scratch: Scratch, folder: Path, runtime: Path | None
) -> tuple[Environment, list[str]]:
    """Also the lines for the log about settings that are not used. Ansible runs in `folder`."""
    env, notes = _common(scratch, job.sandbox, runtime), []
    if chosen := job.env.get(_CONFIG):
        path = folder / os.path.expanduser(chosen)
        env[_CONFIG] = str(path / ansible_config.NAME if os.path.isdir(path) else path)
        if not os.path.isfile(env[_CONFIG]):
            notes.append(f"The credential's {_CONFIG} is not used: there is no such file.")
    if (own := folder / ansible_config.NAME).is_file() and (notes or not chosen):
        if os.environ.get(_CONFIG):
            notes.append(f"The server's {_CONFIG} is not used: the project has its own {own.name}.")
        env[_CONFIG] = str(own)
    given = {name: value for name, value in job.env.items() if name != _CONFIG}
    settings, overridden = own_settings(scratch, env, given)
    env |= settings | given
    if job.strategy:  # A play that names its own strategy keeps it.
        env["ANSIBLE_STRATEGY"] = "mitogen_linear" if job.strategy == "mitogen" else job.strategy
    if any(login.ssh_key for login in job.logins):
        env["SSH_AUTH_SOCK"] = str(scratch.agent)
    return env, notes + overridden


def of_tasks(env: Environment, job: Job, kept: Container[str]) -> dict[str, str | None]:
    """How the environment of the programs that tasks start differs from Ansible's own.

    A task may start Ansible again, which should see the user's settings and none of ours.
    """
    users = inherited(job.sandbox) | job.env
    names = (name for name in env if name.startswith("ANSIBLE_") and name not in kept)
    return {name: users.get(name) for name in names if env[name] != users.get(name)}


def _common(scratch: Scratch, sandbox: Sandbox | None, runtime: Path | None = None) -> Environment:
    env = inherited(sandbox)
    env |= _NEVER_ASK | {scratch_folder.VARIABLE: str(scratch.path)}
    search_path = [str(scratch.bin), env.get("PATH", os.defpath), sysconfig.get_path("scripts")]
    if runtime:
        search_path.insert(1, str(runtime / "bin"))
        env["VIRTUAL_ENV"] = str(runtime)
    env["PATH"] = os.pathsep.join(search_path)
    env["PYTHONWARNINGS"] = ",".join(filter(None, [env.get("PYTHONWARNINGS"), _QUIET_DSA]))
    for name in [each for each in env if each == "LANG" or each.startswith("LC_")]:
        if env[name] and not _is_installed(env[name]):
            env[name] = _ALWAYS_INSTALLED  # Ansible would refuse to start.
    if "utf" not in (env.get("LC_ALL") or env.get("LC_CTYPE") or env.get("LANG") or "").lower():
        env["LC_ALL"] = _ALWAYS_INSTALLED
    return env


@cache
def _is_installed(name: str) -> bool:
    before = locale.setlocale(locale.LC_MONETARY)  # The part that nothing here depends on.
    try:
        locale.setlocale(locale.LC_MONETARY, name)
    except locale.Error:
        return False
    locale.setlocale(locale.LC_MONETARY, before)
    return True


def startup_part(env: Environment, job: Job) -> Environment:
    """What Python needs to start. ansible-runner writes it to a file, so it holds no secret."""
    return {
        name: value
        for name, value in env.items()
        if name.startswith(_NEEDED_TO_START) and name not in job.env
    }


def is_read_at_import(variable: str) -> bool:
    """Whether Python, Ansible or a library of its may read this only once, as it loads."""
    return variable.startswith((*_NEEDED_TO_START, *_READ_BY_ANSIBLE))

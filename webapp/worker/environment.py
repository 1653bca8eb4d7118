"""The environment variables that Ansible runs with, among them playdeck's own settings."""

import locale
import os
import sysconfig
from collections.abc import Container, Iterator, Mapping
from configparser import ConfigParser
from functools import cache
from pathlib import Path
from typing import NamedTuple

from webapp.common.sandbox import Sandbox
from webapp.rundir.job import Job
from webapp.worker import ansible_config
from webapp.worker import scratch as scratch_folder
from webapp.worker.scratch import Scratch
from webapp.worker.server_variables import inherited

_YES = ("y", "yes", "on", "1", "true", "t")
_FROM_CREDENTIALS = "nobody is at a terminal, so passwords come from credentials"
_OWN_SOCKETS = "runs that shared a control socket would share each other's logins"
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
    return env | _own_settings(scratch, env, {})[0]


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
    settings, overridden = _own_settings(scratch, env, given)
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


class Setting(NamedTuple):
    variables: tuple[str, ...]
    """playdeck sets the first."""
    options: tuple[str, ...]
    """In ansible.cfg, as `section.option`."""
    value: str
    why_it_wins: str | None = None
    """Without this, it is only a default, and gives way to a user's."""


def _settings(scratch: Scratch) -> list[Setting]:
    def of(name: str, options: str, value: object, why: str | None = None) -> Setting:
        variables = tuple(f"ANSIBLE_{each}" for each in name.split())
        return Setting(variables, tuple(options.split()), str(value), why)

    return [
        # A malformed inventory would otherwise run on no host and succeed.
        of("INVENTORY_ANY_UNPARSED_IS_FAILED", "inventory.any_unparsed_is_failed", 1),
        of("INVENTORY_UNPARSED_WARNING", "inventory.inventory_unparsed_warning", 0),
        of("LOCALHOST_WARNING", "defaults.localhost_warning", 0),
        of("MODULE_STRICT_UTF8_RESPONSE", "defaults.module_strict_utf8_response", 0),
        of("FORCE_COLOR NOCOLOR", "defaults.force_color defaults.nocolor", 1),
        of("NOCOWS", "defaults.nocows", 1),
        of(
            "PIPELINING SSH_PIPELINING",
            "defaults.pipelining connection.pipelining ssh_connection.pipelining",
            1,
        ),
        of(
            "HOST_KEY_CHECKING",
            "defaults.host_key_checking ssh_connection.host_key_checking "
            "paramiko_connection.host_key_checking libssh_connection.host_key_checking",
            True,
            "playdeck learns a new host's key without asking, and refuses a key that has changed",
        ),
        of("ASK_PASS", "defaults.ask_pass", 0, _FROM_CREDENTIALS),
        of("ASK_VAULT_PASS", "defaults.ask_vault_pass", 0, _FROM_CREDENTIALS),
        of("BECOME_ASK_PASS", "privilege_escalation.become_ask_pass", 0, _FROM_CREDENTIALS),
        of(
            "LOCAL_TEMP",
            "defaults.local_tmp",
            scratch.path / "tmp",
            "each run has a temporary folder of its own",
        ),
        of(
            "SSH_CONTROL_PATH_DIR",
            "ssh_connection.control_path_dir",
            scratch.connections,
            _OWN_SOCKETS,
        ),
        of(
            "PERSISTENT_CONTROL_PATH_DIR",
            "persistent_connection.control_path_dir",
            scratch.connections,
            _OWN_SOCKETS,
        ),
    ]


def _own_settings(
    scratch: Scratch, env: Mapping[str, str], of_credential: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """The variables to add to `env`, and a line for each of a user's settings that they beat.

    A credential's variable always wins.
    """
    file = ansible_config.config_file(env)
    config, file_name = ansible_config.read(file), file.name if file else ""
    chosen, notes = {}, []
    for setting in _settings(scratch):
        if of_credential.keys() & setting.variables:
            continue
        given = next(_given(setting, env, config, file_name), None)
        if given is None or setting.why_it_wins:
            chosen[setting.variables[0]] = setting.value
        if given and setting.why_it_wins and _differs(given[1], setting.value):
            notes.append(f"{given[0]} is not used: {setting.why_it_wins}.")
    # The run's `ssh` command overrides this one.
    sockets = Setting(("ANSIBLE_SSH_CONTROL_PATH",), ("ssh_connection.control_path",), "")
    if (given := next(_given(sockets, env, config, file_name), None)) and (
        given[1] and "%(directory)s" not in given[1]
    ):
        notes.append(f"{given[0]} is not used: {_OWN_SOCKETS}.")
    return chosen, notes


def _given(
    setting: Setting, env: Mapping[str, str], config: ConfigParser, file_name: str
) -> Iterator[tuple[str, str]]:
    """Where a user has set it, and to what."""
    for name in setting.variables:
        if name in env:
            yield f"The server's {name}", env[name]
    for section, _, option in (each.partition(".") for each in setting.options):
        if config.has_option(section, option):
            yield f"`{option}` in {file_name}", config.get(section, option)


def _differs(given: str, ours: str) -> bool:
    return ours.startswith("/") or (given.strip("\"' ").lower() in _YES) != (ours.lower() in _YES)

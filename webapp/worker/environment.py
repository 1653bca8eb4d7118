"""The environment variables that Ansible runs with."""

import os
import sysconfig
from pathlib import Path

from webapp.rundir.job import Job
from webapp.worker import ansible_config
from webapp.worker import scratch as scratch_folder
from webapp.worker.ansible_config import config_file
from webapp.worker.scratch import Scratch

Environment = dict[str, str]

_PROMISED = {
    # A malformed inventory would otherwise run on no host and succeed.
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1",
    "ANSIBLE_MODULE_STRICT_UTF8_RESPONSE": "0",
    "ANSIBLE_HOST_KEY_CHECKING": "True",
    "ANSIBLE_RETRY_FILES_ENABLED": "False",
    "ANSIBLE_FORCE_COLOR": "1",
    "ANSIBLE_NOCOWS": "1",
    "ANSIBLE_LOCALHOST_WARNING": "0",
    "ANSIBLE_INVENTORY_UNPARSED_WARNING": "0",
    # Nobody could type these passwords; they come from credentials.
    "ANSIBLE_ASK_PASS": "0",
    "ANSIBLE_ASK_VAULT_PASS": "0",
    "ANSIBLE_BECOME_ASK_PASS": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_TERMINAL_PROMPT": "0",
}
_QUIET_DSA = "ignore:DSA is deprecated"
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


def base_environment(scratch: Scratch) -> Environment:
    """What every run has in common, and so what a preloaded process can import Ansible with."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("PLAYDECK_")}
    env |= _PROMISED
    env[scratch_folder.VARIABLE] = str(scratch.path)
    env["ANSIBLE_LOCAL_TEMP"] = str(scratch.path / "tmp")
    # Runs that shared a control socket would share each other's logins.
    env["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(scratch.connections)
    env["ANSIBLE_PERSISTENT_CONTROL_PATH_DIR"] = str(scratch.connections)
    search_path = [str(scratch.bin), env.get("PATH", os.defpath), sysconfig.get_path("scripts")]
    env["PATH"] = os.pathsep.join(search_path)
    env["PYTHONWARNINGS"] = ",".join(filter(None, [env.get("PYTHONWARNINGS"), _QUIET_DSA]))
    locale = env.get("LC_ALL") or env.get("LC_CTYPE") or env.get("LANG") or ""
    if "utf" not in locale.lower():
        env["LC_ALL"] = "C.UTF-8"
    if not is_configured("pipelining", env):
        env["ANSIBLE_PIPELINING"] = "1"
    return env


def job_environment(job: Job, scratch: Scratch, project: Path) -> Environment:
    env = base_environment(scratch) | job.env
    if (own := project / ansible_config.NAME).is_file():
        env["ANSIBLE_CONFIG"] = str(own)
        chosen = os.environ.keys() | job.env.keys()
        if "ANSIBLE_PIPELINING" not in chosen:
            env.pop("ANSIBLE_PIPELINING", None)
            if not is_configured("pipelining", env):
                env["ANSIBLE_PIPELINING"] = "1"
    if any(login.ssh_key for login in job.logins):
        env["SSH_AUTH_SOCK"] = str(scratch.agent)
    elif job.hidden_paths is not None:
        env.pop("SSH_AUTH_SOCK", None)
    return env


def startup_part(env: Environment, job: Job) -> Environment:
    """What Python needs to start. ansible-runner writes it to a file, so it holds no secret."""
    return {
        name: value
        for name, value in env.items()
        if name.startswith(_NEEDED_TO_START) and name not in job.env
    }


def import_time_part(env: Environment) -> Environment:
    """The variables that Python or Ansible read once, while they load."""
    prefixes = ("ANSIBLE_", "_ANSIBLE_", *_NEEDED_TO_START)
    return {name: value for name, value in env.items() if name.startswith(prefixes)}


def is_configured(option: str, env: Environment) -> bool:
    """Whether a user has set this Ansible option. If so, playdeck does not set its own default."""
    if {f"ANSIBLE_{option.upper()}", f"ANSIBLE_SSH_{option.upper()}"} & env.keys():
        return True
    parser = ansible_config.read(config_file(env))
    return any(parser.has_option(section, option) for section in parser.sections())

"""What a fork server is for: one runtime, one configuration and one state of the code."""

import hashlib
import io
import json
import os
import re
import sys
import sysconfig
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from webapp.common.spawning import ROOT
from webapp.rundir.job import Job
from webapp.worker import ansible_config
from webapp.worker.environment import Environment, is_read_at_import

OWN_FOLDER = "{folder}"
"""In a variable, it stands for a run's directory or its scratch folder."""

# Ansible reads these as it is imported. The others are for plugins, and may hold their tokens.
SECTIONS = {
    *("DEFAULT", "colors", "connection", "defaults", "diff", "galaxy", "inventory", "jinja2"),
    *("netconf_connection", "paramiko_connection", "persistent_connection"),
    *("privilege_escalation", "selinux", "tags", "testing"),
}
_MAY_NAME_A_FILE = re.compile(r"[/~${]|\.\.")
# Ansible's options of the type `path`, which each fork reads anew from its own run's file.
READ_ANEW = re.compile(
    r"inventory|home|library|module_utils|(?!run_vars|enable)\w+_plugins"
    r"|(roles|collections?|log|token)_paths?"
    r"|local_tmp|(private_key|\w+_password)_file|retry_files_save_path|(cache|control_path)_dir"
    r"|gpg_keyring|(role|collection)_skeleton"
)
_OPENS_NOTHING_AT_IMPORT = re.compile(
    r"remote_tmp|async_dir|system_tmpdirs|interpreter_python\w*|executable|become_(exe|flags)"
    r"|ansible_managed|(fact_caching|cache)_connection|server|vault_identity_list"
    r"|\w*ignore_(patterns|extensions)"
)
_SECTION = re.compile(r"(?m)^(?=\[.+\])")


@dataclass(frozen=True)
class Specification:
    """It holds nothing from a job, and is the same for all runs that can share a fork server."""

    python: str
    env: Environment
    config: str
    code_version: str

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()


def specify(
    python: str, env: Environment, job: Job, own_folders: list[Path]
) -> Specification | None:
    """None for a run that has to import Ansible for itself."""
    if job.sandbox and python != sys.executable:
        return None  # A fork server is outside the sandbox, so it may load no project's code.
    if any(map(is_read_at_import, job.env)):
        return None  # They may be secrets, which a fork server never sees.
    if ansible_config.setting(env, "ANSIBLE_PLUGIN_FILTERS_CFG", "defaults.plugin_filters_cfg"):
        return None  # Ansible reads that file as it is imported.
    left_out = {*job.env, "SSH_AUTH_SOCK", "ANSIBLE_CONFIG"}
    own = re.compile("|".join(re.escape(str(folder)) for folder in own_folders))
    shared = {
        name: own.sub(OWN_FOLDER, value) for name, value in env.items() if name not in left_out
    }
    file = ansible_config.config_file(env)
    try:
        text = file.read_text(errors="surrogateescape") if file else ""
    except OSError:
        return None
    head, *sections = _SECTION.split(text)
    kept = [each for each in sections if each[1:].partition("]")[0] in SECTIONS]
    config = _harmless_part(file) if job.sandbox else "".join([head, *kept])
    return None if config is None else Specification(python, shared, config, code_version(python))


def _harmless_part(file: Path | None) -> str | None:
    """The settings, if none of them can make Ansible load or start a file that a run has made."""
    config = ansible_config.read(file)
    for section in set(config.sections()) - SECTIONS:
        config.remove_section(section)
    for options in config.values():
        for option, value in options.items():
            if READ_ANEW.fullmatch(option):
                options[option] = "unused"
            elif option == "cowpath" or (
                _MAY_NAME_A_FILE.search(value) and not _OPENS_NOTHING_AT_IMPORT.fullmatch(option)
            ):
                return None
    config.write(text := io.StringIO())
    return text.getvalue()


def code_version(python: str = sys.executable) -> str:
    """It changes when playdeck's code is changed, or a package is installed or removed."""
    prefix = os.path.dirname(os.path.dirname(python))
    times = [os.stat(sysconfig.get_path("purelib")).st_mtime_ns]
    times += [each.stat().st_mtime_ns for each in Path(prefix).glob("lib/python*/site-packages")]
    for package in ("common", "rundir", "worker"):
        for parent, folders, names in os.walk(os.path.join(ROOT, "webapp", package)):
            folders[:] = sorted(set(folders) - {"__pycache__"})
            for name in sorted(names):
                with suppress(FileNotFoundError):
                    times.append(os.stat(os.path.join(parent, name)).st_mtime_ns)
    return hashlib.sha256(repr(times).encode()).hexdigest()

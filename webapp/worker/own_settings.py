"""The settings that playdeck gives Ansible, and what happens when a user has set one too."""

from collections.abc import Iterator, Mapping
from configparser import ConfigParser
from typing import NamedTuple

from webapp.worker import ansible_config
from webapp.worker.scratch import Scratch

_YES = ("y", "yes", "on", "1", "true", "t")
_FROM_CREDENTIALS = "nobody is at a terminal, so passwords come from credentials"
_OWN_SOCKETS = "runs that shared a control socket would share each other's logins"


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


def own_settings(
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

"""Giving each host its login: its own first, then the run's, then the inventory's.

The variables are set on the parsed inventory, so they are in no file and are never templated.
"""

from typing import Any

from ansible.inventory.helpers import get_group_vars

from webapp.common.ansible_names import BECOME_PASSWORD_VARIABLES, LOGIN_PASSWORD_VARIABLES
from webapp.rundir.job import Job, Login
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around
from webapp.worker.inside.versions import literal
from webapp.worker.scratch import Scratch
from webapp.worker.ssh import public_key_file

# Each setting's usual name, then its other names.
Settings = dict[tuple[str, ...], str]

_USER = ("ansible_user", "ansible_ssh_user")
_login_numbers: dict[tuple[str | None, ...], int] = {}


def install(job: Job, scratch: Scratch) -> list[str]:
    """Return the options. As `-u`, a user's name gives way to a play's `remote_user`."""
    user = job.run_login.username or job.inventory_login.username

    @around(Change.LOGINS)
    def parse_sources(original: Any, inventory: Any, *arguments: Any, **keywords: Any) -> None:
        original(inventory, *arguments, **keywords)
        _apply(inventory, job, scratch)

    return [f"--user={user}"] if user else []


def _apply(inventory: Any, job: Job, scratch: Scratch) -> None:
    everyone = inventory.groups["all"]
    for_run = _settings(job.run_login, scratch)
    for names, value in _settings(job.inventory_login, scratch).items():
        if not everyone.vars.keys() & names:
            everyone.set_variable(names[0], value)
    # On the group too, for hosts that a play adds later.
    for names, value in for_run.items():
        everyone.set_variable(names[0], value)

    for host in inventory.hosts.values():
        own = job.host_logins.get(host.name)
        settings = for_run | _own_settings(own, scratch) if own else for_run
        user = job.run_login.username
        inherited = get_group_vars(host.get_groups()) if settings or user else {}
        if user and inherited.keys() & _USER:  # A group's would beat `-u`.
            settings = {_USER: literal(user)} | settings
        for (usual, *others), value in settings.items():
            if not host.vars.keys() & {usual, *others}:
                for name in (usual, *(inherited.keys() & others)):
                    host.set_variable(name, value)


def _settings(login: Login, scratch: Scratch) -> Settings:
    key_file = login.public_key and str(public_key_file(scratch, login))
    settings = {
        LOGIN_PASSWORD_VARIABLES: login.password,
        ("ansible_private_key_file", "ansible_ssh_private_key_file"): key_file,
        BECOME_PASSWORD_VARIABLES: login.become_password,
    }
    return {names: literal(value) for names, value in settings.items() if value}


def _own_settings(login: Login, scratch: Scratch) -> Settings:
    settings = _settings(login, scratch)
    if login.username:
        settings[_USER] = literal(login.username)
    if login.become_method:
        settings["ansible_become_method",] = literal(login.become_method)
    if login.become_user:
        settings["ansible_become_user",] = literal(login.become_user)
    if login.public_key or login.password:
        # Two hosts at one address must not get in through each other's connection.
        way_in = (login.public_key, login.certificate, login.password)
        number = _login_numbers.setdefault(way_in, len(_login_numbers))
        settings["ansible_control_path_dir",] = str(scratch.connections / str(number))
    return settings

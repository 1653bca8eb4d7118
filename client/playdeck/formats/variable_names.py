"""Which variables a launch may set."""

import re

# As extra variables, these would replace what Ansible itself knows of the hosts and the play.
_ANSIBLES_OWN = {
    *("environment", "group_names", "groups", "hostvars", "omit", "play_hosts", "playbook_dir"),
    *("inventory_dir", "inventory_file", "inventory_hostname", "inventory_hostname_short"),
    *("role_name", "role_names", "role_path", "vars", "lookup", "query", "q"),
    *("true", "false", "none", "True", "False", "None", "not"),
}


def check_variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError("A variable's name has letters, digits and _, and starts with no digit.")
    if name.lower().lstrip("_").startswith("ansible_") or name in _ANSIBLES_OWN:
        raise ValueError(f"{name} is one of Ansible's own variables, which a launch may not set.")
    return name


def may_be_set(name: str) -> bool:
    try:
        return bool(check_variable_name(name))
    except ValueError:
        return False

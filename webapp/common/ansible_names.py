"""Names that have a special meaning to Ansible."""

import re

LOCALHOST = re.compile(r"localhost|127\.0\.0\.1|::1")
"""The names that Ansible matches even if no inventory has them."""

LOGIN_PASSWORD_VARIABLES = ("ansible_password", "ansible_ssh_pass", "ansible_ssh_password")
BECOME_PASSWORD_VARIABLES = (
    "ansible_become_password",
    "ansible_become_pass",
    "ansible_sudo_pass",
    "ansible_su_pass",
)
PASSWORD_VARIABLES = frozenset(
    {
        *LOGIN_PASSWORD_VARIABLES,
        *BECOME_PASSWORD_VARIABLES,
        "ansible_doas_pass",
        "ansible_httpapi_pass",
        "ansible_httpapi_password",
        "ansible_paramiko_pass",
        "ansible_paramiko_password",
        "ansible_private_key",
        "ansible_private_key_passphrase",
        "ansible_psrp_password",
        "ansible_runas_pass",
        "ansible_ssh_private_key",
        "ansible_ssh_private_key_passphrase",
        "ansible_sudo_password",
        "ansible_winrm_pass",
        "ansible_winrm_password",
    }
)

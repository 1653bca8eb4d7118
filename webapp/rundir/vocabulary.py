"""The fixed words of the public contract."""

import re
from enum import StrEnum

MASK = "********"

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


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCESSFUL = "successful"
    CANCELED = "canceled"
    TIMEOUT = "timeout"
    FAILED = "failed"
    ERROR = "error"

    @property
    def ended(self) -> bool:
        return self not in UNENDED


UNENDED = (Status.QUEUED, Status.RUNNING, Status.WAITING)


class Reason(StrEnum):
    NO_SLOT = "no_slot"
    HOSTS_BUSY = "hosts_busy"
    NO_NODE = "no_node"
    PROMPT = "prompt"
    APPROVAL = "approval"
    USER = "user"
    REJECTED = "rejected"
    RUN = "run"
    HOSTS_FAILED = "hosts_failed"
    HOSTS_UNREACHABLE = "hosts_unreachable"
    NO_HOSTS_MATCHED = "no_hosts_matched"
    SYNTAX = "syntax"
    BAD_INVENTORY = "bad_inventory"
    BAD_CREDENTIAL = "bad_credential"
    BAD_PROJECT = "bad_project"
    WORKER_LOST = "worker_lost"
    INTERNAL = "internal"


class EventType(StrEnum):
    STATUS = "status"
    PLAY = "play"
    TASK = "task"
    RESULT = "result"
    ITEM = "item"
    RETRY = "retry"
    ASYNC = "async"
    OUTPUT = "output"
    PROMPT = "prompt"
    RECAP = "recap"
    END = "end"


class ResultStatus(StrEnum):
    OK = "ok"
    CHANGED = "changed"
    SKIPPED = "skipped"
    FAILED = "failed"
    IGNORED = "ignored"
    RESCUED = "rescued"
    UNREACHABLE = "unreachable"


class AsyncStatus(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    LOST = "lost"


RECAP_COUNTS = ("ok", "changed", "failed", "unreachable", "skipped", "rescued", "ignored")

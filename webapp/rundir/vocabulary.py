"""The fixed words in a run's events: its statuses, their reasons, and the types of event."""

from enum import StrEnum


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
    EARLIER_RUN = "earlier_run"
    SECOND_LOOK = "second_look"
    NO_NODE = "no_node"
    SCHEDULED = "scheduled"
    FROZEN = "frozen"
    PROMPT = "prompt"
    PAUSED = "paused"
    APPROVAL = "approval"
    USER = "user"
    REJECTED = "rejected"
    STALE = "stale"
    SUPERSEDED = "superseded"
    LAUNCHER_GONE = "launcher_gone"
    RUN = "run"
    HOSTS_FAILED = "hosts_failed"
    HOSTS_UNREACHABLE = "hosts_unreachable"
    HOSTS_LEFT_OUT = "hosts_left_out"
    STEP_FAILED = "step_failed"
    NO_HOSTS_MATCHED = "no_hosts_matched"
    SYNTAX = "syntax"
    BAD_INVENTORY = "bad_inventory"
    BAD_CREDENTIAL = "bad_credential"
    BAD_PROJECT = "bad_project"
    NO_SANDBOX = "no_sandbox"
    WORKER_LOST = "worker_lost"
    INTERNAL = "internal"


DROPPED = (Reason.APPROVAL, Reason.REJECTED, Reason.STALE, Reason.SUPERSEDED, Reason.LAUNCHER_GONE)
"""With these, a request ends without running though its launcher did not stop it."""

WAITS_FOR: dict[Reason | None, str] = {
    Reason.APPROVAL: "approval",
    Reason.PROMPT: "an answer",
    Reason.PAUSED: "someone to resume it",
}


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
    STEP = "step"
    END = "end"


class ResultStatus(StrEnum):
    OK = "ok"
    CHANGED = "changed"
    SKIPPED = "skipped"
    FAILED = "failed"
    IGNORED = "ignored"
    RESCUED = "rescued"
    UNREACHABLE = "unreachable"


class Doubt(StrEnum):
    """Why a dry run's result may not hold for a real run."""

    DEPENDS_ON_DRY_RUN = "depends_on_dry_run"
    MAY_NOTIFY = "may_notify"
    OVERRULED = "overruled"


class AsyncStatus(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    LOST = "lost"


UPGRADED_MEANWHILE = "playdeck was upgraded while this run was prepared."
"""A launcher's last words to a worker of another version. Ansible has then not run."""

RECAP_COUNTS = ("ok", "changed", "failed", "unreachable", "skipped", "rescued", "ignored")

"""What one result proves about its host."""

from typing import Any

from webapp.rundir.events import Event
from webapp.rundir.vocabulary import ResultStatus

PASSED = (ResultStatus.OK, ResultStatus.CHANGED)

_GATHERING = ("setup", "gather_facts")
# These succeed without a connection, so they say nothing about whether a host is there.
_ON_THE_SERVER = frozenset(
    {
        *("add_host", "assert", "debug", "fail", "group_by", "meta", "pause", "set_fact"),
        *("include_role", "include_tasks", "include_vars", "set_stats", "validate_argument_spec"),
    }
)
_ONLY_READING = frozenset(
    {
        *("ping", "stat", "slurp", "find", "getent", "wait_for", "wait_for_connection"),
        *("win_ping", "win_stat", "win_find", *_GATHERING),
    }
)


def module_of(event: Event) -> str:
    return str(event.get("action")).rpartition(".")[2]


def was_dry(event: Event, run_is_check: bool) -> bool:
    """A task's own `check_mode` wins over the run's. Events of older runs do not have it."""
    own = event.get("check_mode")
    return run_is_check if own is None else bool(own)


def parts_of(event: Event) -> list[dict[str, Any]]:
    """The return value of each item of a loop, or else the task's one."""
    result = event.get("result", {})
    items = result.get("results")
    of_loop = [
        each
        for each in (items if isinstance(items, list) else [])
        if isinstance(each, dict) and each.keys() & {"ansible_loop_var", "censored"}
    ]
    return of_loop or [result]


def was_unreachable(event: Event) -> bool:
    """Also if the playbook ignored it."""
    if event["status"] in PASSED:
        return False
    parts = [event.get("result", {}), *parts_of(event)]
    return event["status"] == ResultStatus.UNREACHABLE or any(p.get("unreachable") for p in parts)


def ran_on_the_host(event: Event) -> bool:
    # In older runs, only the log's line tells that a task was delegated to another host.
    is_delegated = event.get("delegated") or f"[{event['host']} -> " in event["text"][:1000]
    if module_of(event) in _ON_THE_SERVER or is_delegated or was_unreachable(event):
        return False
    # A task also fails before it connects, as on an undefined variable.
    return event["status"] in PASSED or bool(event.get("result", {}).keys() & {"rc", "invocation"})


def is_gathering(event: Event) -> bool:
    return module_of(event) in _GATHERING


def gathered_facts(event: Event) -> dict[str, Any]:
    """Empty unless this result is a gathering of the host's own facts."""
    if not (event["status"] == ResultStatus.OK and is_gathering(event) and ran_on_the_host(event)):
        return {}
    facts = event["result"].get("ansible_facts")
    return facts if isinstance(facts, dict) else {}


def could_find_a_change(event: Event) -> bool:
    module = module_of(event)
    only_reads = module in _ONLY_READING or module.endswith(("_facts", "_info"))
    return not only_reads and module not in _ON_THE_SERVER


def steers(event: Event) -> bool:
    """Whether it decides which tasks follow, on which hosts, or with which variables."""
    return module_of(event).startswith("include_") or module_of(event) in ("add_host", "group_by")

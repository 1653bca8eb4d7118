"""Keeping a run to some hosts, and changing nothing else by that.

Ansible takes only one limit, and no pattern can say "those of A that are in B".
"""

from typing import Any

from ansible import context
from ansible.errors import AnsibleError

from webapp.rundir.job import Job
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name

_known_at_first: set[str] = set()
_kept_out: dict[str, set[str]] = {}
"""For an apply, by pattern: the hosts that have come since it began."""


def install(job: Job) -> None:
    only_hosts = None if job.preview else job.only_hosts
    if second_limit := only_hosts or job.second_limit:
        _narrow(second_limit, is_apply=bool(only_hosts))
    if job.left_behind:
        _refuse_lost_variables(job.left_behind)


def made_but_kept_out(pattern: Any) -> set[str]:
    """Of a play whose hosts have just been asked for."""
    return _kept_out.get(str(pattern), set())


def _narrow(second_limit: str, is_apply: bool) -> None:
    @around(Change.SECOND_LIMIT)
    def get_hosts(original: Any, inventory: Any, *arguments: Any, **keywords: Any) -> list[Any]:
        hosts: list[Any] = original(inventory, *arguments, **keywords)
        call = by_name(original, inventory, *arguments, **keywords).arguments
        # As `inventory_hostnames` makes one. No limit reaches that in a terminal either.
        is_a_lookups = not inventory._sources and context.CLIARGS["inventory"]
        if call["ignore_limits"] or is_a_lookups:
            return hosts
        matching = original(
            inventory, pattern=second_limit, ignore_limits=True, ignore_restrictions=True
        )
        allowed = {host.name for host in matching}
        if is_apply:
            if not _known_at_first:
                _known_at_first.update(inventory.hosts, ["localhost"])
            if made := {h.name for h in hosts if not h.implicit} - allowed - _known_at_first:
                _kept_out.setdefault(str(call["pattern"]), set()).update(made)
        return [host for host in hosts if host.name in allowed]


def _refuse_lost_variables(left_behind: list[tuple[list[str], list[str]]]) -> None:
    """Otherwise a `default` would take the place of what a play on another host had set."""
    had = {host: names for hosts, names in left_behind for host in hosts}

    @around(Change.VARIABLES_OF_OTHER_HOSTS)
    def get(original: Any, variables: Any, name: str) -> Any:
        host = variables._vars.get("inventory_hostname")
        if name in had.get(host, ()) and variables._vars.get(name, {}) == {}:
            raise AnsibleError(
                f"This needs `{name}` of {host}, which the earlier run had set. This run leaves "
                f"{host} out. Add it to the limit, or run on all hosts."
            )
        return original(variables, name)

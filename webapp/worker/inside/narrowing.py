"""A second limit. Ansible takes only one, and no pattern can say "those of A that are in B"."""

from typing import Any

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name


def install(second_limit: str) -> None:
    @around(Change.SECOND_LIMIT)
    def get_hosts(original: Any, inventory: Any, *arguments: Any, **keywords: Any) -> list[Any]:
        hosts: list[Any] = original(inventory, *arguments, **keywords)
        if by_name(original, inventory, *arguments, **keywords).arguments["ignore_limits"]:
            return hosts
        matching = original(
            inventory, pattern=second_limit, ignore_limits=True, ignore_restrictions=True
        )
        allowed = {host.name for host in matching}
        return [host for host in hosts if host.name in allowed]

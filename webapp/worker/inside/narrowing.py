"""A second limit. Ansible takes only one, and no pattern can say "those of A that are in B"."""

from typing import Any

from ansible.inventory.manager import InventoryManager

from webapp.worker.inside.hooks import around


def install(second_limit: str) -> None:
    @around(InventoryManager, "get_hosts")
    def get_hosts(
        original: Any,
        inventory: Any,
        pattern: Any = "all",
        ignore_limits: bool = False,
        *arguments: Any,
        **keywords: Any,
    ) -> list[Any]:
        hosts: list[Any] = original(inventory, pattern, ignore_limits, *arguments, **keywords)
        if ignore_limits:
            return hosts
        allowed = {host.name for host in original(inventory, second_limit, True, True)}
        return [host for host in hosts if host.name in allowed]

"""Which hosts a playbook targets, and which of them have come to its end.

Ansible's recap leaves out the hosts that a stopped `serial` play, or a later play, never reached.
"""

from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar


class Progress:
    def __init__(self) -> None:
        self._plays_left: dict[str, set[str]] = {}
        self._new_targets: list[str] = []
        self._newly_finished: list[str] = []
        self._planned: set[str] = set()

    def plan(self, manager: Any, plays: list[Any]) -> None:
        for play in plays:
            # A pattern may need a variable that an earlier play sets; `start` catches those.
            with suppress(AnsibleError):
                pattern = play.hosts
                if "{{" in str(pattern):
                    if "lookup" in str(pattern) or "query" in str(pattern):
                        continue
                    variables = manager.get_variable_manager().get_vars(play=play)
                    pattern = Templar(manager.get_loader(), variables).template(pattern)
                self._target(manager, play, pattern)

    def start(self, manager: Any, play: Any) -> None:
        if play._uuid not in self._planned:
            self._planned.add(play._uuid)
            self._target(manager, play, play.hosts)

    def finish(self, play: Any, hosts: list[str]) -> None:
        for host in hosts:
            left = self._plays_left.get(host, set())
            left.discard(play._uuid)
            if not left:
                self._newly_finished.append(host)

    def news(self) -> dict[str, list[str]]:
        """What has changed since the last call. A host that is targeted again is unfinished."""
        finished = [host for host in self._newly_finished if not self._plays_left.get(host)]
        news = {"targeted_hosts": self._new_targets, "finished_hosts": finished}
        self._new_targets, self._newly_finished = [], []
        return news

    def _target(self, manager: Any, play: Any, pattern: Any) -> None:
        for host in manager.get_inventory().get_hosts(pattern, ignore_restrictions=True):
            left = self._plays_left.setdefault(host.name, set())
            if not left:
                self._new_targets.append(host.name)
            left.add(play._uuid)

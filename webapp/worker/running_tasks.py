"""Which task each host has begun and not finished.

A host's start is no event of its own, since that would double the events of every run.
"""

from webapp.rundir.events import Event
from webapp.rundir.vocabulary import EventType


class RunningTasks:
    def __init__(self) -> None:
        self._tasks: dict[str, str] = {}

    def begin(self, host: str, task_id: str) -> None:
        self._tasks[host] = task_id

    def observe(self, event: Event) -> None:
        if event["type"] == EventType.RECAP:
            self._tasks.clear()
        elif (
            event["type"] == EventType.RESULT and self._tasks.get(event["host"]) == event["task_id"]
        ):
            del self._tasks[event["host"]]

    def listed(self) -> list[dict[str, str]]:
        # A copy, since Ansible's last reports may still be arriving in another thread.
        return [{"host": host, "task_id": task} for host, task in self._tasks.copy().items()]

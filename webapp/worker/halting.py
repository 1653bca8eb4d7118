"""Pausing or stopping a run between two tasks or two batches, where Ansible waits for a word."""

from collections.abc import Callable
from typing import Any

from webapp.rundir.events import Event, end_event
from webapp.rundir.halt import Halt
from webapp.rundir.vocabulary import EventType, Reason, Status
from webapp.worker.scratch import Scratch


class Halting:
    """Its methods return the run's `end`, if it is to stop now."""

    def __init__(
        self, scratch: Scratch, record: Callable[[Event], object], go_on: Callable[[], None]
    ) -> None:
        self._scratch, self._record, self._go_on = scratch, record, go_on
        self._asked = Halt(number=0, action="take_back", after=None, user="")
        self._waits_at: dict[str, Any] | None = None
        self._is_paused = False

    def ask(self, halt: Halt) -> Event | None:
        if halt["number"] <= self._asked["number"]:
            return None
        self._asked = halt
        for point in ("task", "batch"):
            if halt["after"] in ("task", point):
                self._scratch.halt_marker(point).touch()
            else:
                self._scratch.halt_marker(point).unlink(missing_ok=True)
        if halt["after"]:
            text = "\n{user} has asked it to {action} after this {after}.\n".format_map(halt)
            self._record({"type": EventType.OUTPUT, "text": text})
        if self._waits_at and halt["action"] == "resume":
            self._waits_at["is_canary"] = False
        return self._decide()

    def arrive(self, place: dict[str, Any]) -> Event | None:
        self._waits_at = place
        self._record({"type": EventType.OUTPUT, "text": ""} | place["news"])
        return self._decide()

    def _decide(self) -> Event | None:
        if (place := self._waits_at) is None:
            return None
        is_there = self._asked["after"] in ("task", place["point"])
        if is_there and self._asked["action"] == "cancel":
            return end_event(
                Status.CANCELED, Reason.USER, f"The run was canceled {place['where']}."
            )
        is_paused = is_there or place["is_canary"]
        if is_paused != self._is_paused:
            self._is_paused, user = is_paused, self._asked["user"]
            text = f"Paused {place['where']}, by {user if is_there else '`pause_after`'}."
            self._record(
                {"type": EventType.STATUS, "status": Status.WAITING, "reason": Reason.PAUSED}
                | {"message": text, "text": f"\n{text}\n"}
                if is_paused
                else {"type": EventType.STATUS, "status": Status.RUNNING, "reason": None}
                | {"text": f"Resumed by {user}.\n"}
            )
        if not is_paused:
            self._waits_at = None
            self._go_on()
        return None

"""How a run ended, and why, in one sentence."""

from typing import Any

from webapp.common.escapes import keep_only_colours, without_colours
from webapp.rundir.events import Event, end_event
from webapp.rundir.vocabulary import EventType, Reason, ResultStatus, Status

_LONGEST_CAUSE = 400
_CAUSE_FIELDS = (
    *("failed_when_result", "changed_when_result", "module_stderr"),
    *("msg", "reason", "stderr", "module_stdout", "censored"),
)
_NO_TASKS = "No task ran. Check `tags` and `skip_tags` against the playbook."
_NO_HOSTS = (
    "No host matched. Check the pattern and the limit against the inventory; "
    "with no inventory, the only host is localhost."
)


class CannotRun(Exception):
    """The run cannot get as far as Ansible."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Verdict:
    """Watches a run's events. Ansible's exit code alone would mislead: it is 0 when no host
    matches, and 4 both for a syntax error and for an unreachable host."""

    def __init__(self) -> None:
        self._matched_hosts = False
        self._complete = False
        self._recap: dict[str, dict[str, int]] = {}
        self._causes: dict[tuple[str, str], str] = {}
        self._fatal: tuple[Reason, str] | None = None
        self._last_words = ""

    def observe(self, event: Event) -> None:
        match event["type"]:
            case EventType.PLAY:
                self._matched_hosts |= bool(event["hosts"])
            case EventType.RECAP:
                self._recap, self._complete = event["recap"], True
            case EventType.RESULT if event["status"] == ResultStatus.FAILED:
                cause = f'failed at "{event["task"]}": {_cause(event["result"])}'
                self._causes.setdefault((event["host"], "failed"), cause)
            case EventType.RESULT if event["status"] == ResultStatus.UNREACHABLE:
                cause = f"could not be reached: {_cause(event['result'])}"
                self._causes.setdefault((event["host"], "unreachable"), cause)
            case EventType.OUTPUT if "tasks" in event:
                self._matched_hosts = self._complete = True
            case EventType.OUTPUT if event["text"].strip():
                self._last_words = _one_line(event["text"][-_LONGEST_CAUSE:])

    def fail(self, reason: Reason, message: str) -> None:
        """Note an error that stopped Ansible itself."""
        self._fatal = (reason, message)

    def end(self, rc: int | None) -> Event:
        if self._fatal:
            reason, message = self._fatal
            if reason is Reason.NO_HOSTS_MATCHED:
                return end_event(Status.FAILED, reason, _NO_HOSTS, rc)
            return end_event(Status.ERROR, reason, _one_line(message, 4 * _LONGEST_CAUSE), rc)
        for count, reason in (
            ("failed", Reason.HOSTS_FAILED),
            ("unreachable", Reason.HOSTS_UNREACHABLE),
        ):
            if hosts := [host for host, counts in self._recap.items() if counts[count]]:
                return end_event(Status.FAILED, reason, self._explain(hosts, count), rc)
        if rc != 0 or not self._complete:
            how = "was killed" if rc is None else f"stopped with exit code {rc}"
            message = f"Ansible {how} before it finished. {self._last_words}".strip()
            return end_event(Status.ERROR, Reason.INTERNAL, message, rc)
        if not self._matched_hosts:
            return end_event(Status.FAILED, Reason.NO_HOSTS_MATCHED, _NO_HOSTS, rc)
        return end_event(Status.SUCCESSFUL, message=None if self._recap else _NO_TASKS, rc=rc)

    def _explain(self, hosts: list[str], count: str) -> str:
        first = next((host for host in hosts if (host, count) in self._causes), hosts[0])
        message = f"{first} {self._causes.get((first, count), count)}"
        if others := len(hosts) - 1:
            message += f" (and {others} more host{'s' if others > 1 else ''})"
        return message


def _cause(result: dict[str, Any]) -> str:
    items = result.get("results")
    for item in items if isinstance(items, list) else []:
        if isinstance(item, dict) and (item.get("failed") or item.get("unreachable")):
            return _cause(item)
    parts = [result.get(name) for name in _CAUSE_FIELDS]
    return (
        _one_line(" ".join(str(part) for part in parts if part and part is not True))
        or "no message"
    )


def _one_line(text: str, limit: int = _LONGEST_CAUSE) -> str:
    line = " ".join(without_colours(keep_only_colours(text[: 4 * limit])).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"

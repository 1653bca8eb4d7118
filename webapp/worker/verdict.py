"""How a run ended, and why, in one sentence."""

import re
from typing import NamedTuple

from playdeck.formats.listing import first_few
from webapp.common.causes import LONGEST_CAUSE, SANDBOX_ADVICE, cause_of, one_line, without_noise
from webapp.rundir.events import Event, end_event
from webapp.rundir.vocabulary import EventType, Reason, ResultStatus, Status
from webapp.worker.missing_library import MissingLibrary

_MOST_NAMED = 20
_COUNTED_AS = {ResultStatus.FAILED: "failed", ResultStatus.UNREACHABLE: "unreachable"}
_WARNING = re.compile(r"\[WARNING\].*")
_PLUGIN_NOT_FOUND = re.compile(r"No (filter|test) named|not found|Could not load|[Uu]nknown plugin")
_NO_TASKS = "No task ran. If the run has `tags` or `skip_tags`, check them against the playbook."
_NO_VAULT_FILE = re.compile(r"vault password file .* was not found")
_VAULT_ADVICE = "Give its password in a credential's `vault_passwords`, for the run or its project."
_NO_HOSTS = (
    "No host matched. Check the pattern and the limit against the inventory; "
    "with no inventory, the only host is localhost."
)


class _Failure(NamedTuple):
    play: int
    task: str
    counted_as: str
    text: str


class Verdict:
    """Watches a run's events. Ansible's exit code alone would mislead: it is 0 when no host
    matches, and 4 both for a syntax error and for an unreachable host. So would its recap, which
    also counts the failures that the playbook has cleared."""

    def __init__(self) -> None:
        self.stopped_hosts: set[str] = set()
        """Those that Ansible still counted as failed or unreachable at the end."""
        self.kept_out: list[str] = []
        """The hosts that an apply has made, and on which it then did not run."""
        self.library: MissingLibrary | None = None
        self._matched_hosts = False
        self._complete = False
        self._recap: dict[str, dict[str, int]] = {}
        self._failures: dict[str, _Failure] = {}
        self._rescued: dict[str, tuple[int, Event]] = {}
        self._plays = 0
        self._fatal: tuple[Reason, str] | None = None
        self._last_words = self._last_error = ""
        self._crash = ""
        self._plugin_lacks_library = False

    def observe(self, event: Event) -> None:
        for warning in _WARNING.findall(event.get("text", ""), 0, 10 * LONGEST_CAUSE):
            self._plugin_lacks_library |= self._lacks_library(warning)
        match event["type"]:
            case EventType.PLAY:
                self._matched_hosts |= bool(event["hosts"])
                self._plays += 1
            case EventType.RECAP:
                self._recap, self._complete = event["recap"], True
            case EventType.RESULT if event["status"] == ResultStatus.RESCUED:
                self._rescued[event["host"]] = self._plays, event
            case EventType.RESULT if event["status"] in _COUNTED_AS:
                self._note_failure(event)
            case EventType.OUTPUT if "tasks" in event:
                self._matched_hosts = self._complete = True
            case EventType.OUTPUT if event["text"].strip():
                if event["text"].startswith("Fatal Python error"):  # A list of frames follows.
                    self._crash = one_line(event["text"])
                self._last_words = one_line(event["text"][-LONGEST_CAUSE:])
                if (start := one_line(without_noise(event["text"][:4000]))).startswith(
                    ("[ERROR]", "ERROR!")
                ):
                    self._last_error = start

    def fail(self, reason: Reason, message: str) -> None:
        """Note an error that stopped Ansible itself."""
        self._fatal = (reason, message)

    def end(self, rc: int | None) -> Event:
        if self._fatal:
            reason, message = self._fatal
            if reason is Reason.NO_HOSTS_MATCHED:
                return end_event(Status.FAILED, reason, _NO_HOSTS, rc)
            if reason is Reason.STALE:
                return end_event(Status.CANCELED, reason, message)
            message = self._with_advice(one_line(message, 4 * LONGEST_CAUSE))
            return end_event(Status.ERROR, reason, message, rc)
        if rc != 0 and (found := self._failed_hosts()):
            reason, hosts = found
            return end_event(Status.FAILED, reason, self._with_advice(self._explain(hosts)), rc)
        if rc != 0 or not self._complete:
            how = "was killed" if rc is None else f"stopped with exit code {rc}"
            words = self._crash or (self._complete and self._last_error) or self._last_words
            message = f"Ansible {how} before it finished. {words}".strip()
            return end_event(Status.ERROR, Reason.INTERNAL, message, rc)
        if self.kept_out:
            message = (
                f"It added {first_few(self.kept_out, _MOST_NAMED)}, which its dry run did not "
                "have, so the plays did not run there. Start a new dry run."
            )
            return end_event(Status.FAILED, Reason.HOSTS_LEFT_OUT, message, rc)
        if not self._matched_hosts:
            return end_event(Status.FAILED, Reason.NO_HOSTS_MATCHED, _NO_HOSTS, rc)
        remark = self._tolerated() if self._recap else _NO_TASKS
        return end_event(Status.SUCCESSFUL, message=remark, rc=rc)

    def _note_failure(self, event: Event) -> None:
        host, count = event["host"], _COUNTED_AS[event["status"]]
        # A host that fails again in its play is in `always`. In a later one, it had been cleared.
        earlier = self._failures.get(host)
        if earlier and earlier.play == self._plays and earlier.counted_as == "failed":
            return
        what = f'failed at "{event["task"]}"' if count == "failed" else "could not be reached"
        text = f"{what}: {cause_of(event['result'])}"
        if advice := event["result"].get(SANDBOX_ADVICE):
            text = f"{text.removesuffix('.')}. {one_line(str(advice))}"
        play, first = self._rescued.get(host, (None, {}))
        if play == self._plays:
            cause = cause_of(first["result"])
            text = f'{text.removesuffix(".")}. Before that, "{first["task"]}" failed: {cause}'
        self._failures.pop(host, None)  # They stay in the order in which they happened.
        self._failures[host] = _Failure(self._plays, event["task"], count, text)

    def _failed_hosts(self) -> tuple[Reason, list[str]] | None:
        recap = self._recap.items()
        counted = [host for host, each in recap if each["failed"] or each["unreachable"]]
        hosts = [host for host in counted if host in self.stopped_hosts]
        # An include that cannot be loaded may stop a host with no result, and with no count.
        hosts = hosts or sorted(self.stopped_hosts) or counted
        failures = self._failures
        failed = [h for h in hosts if h not in failures or failures[h].counted_as == "failed"]
        if failed:
            return Reason.HOSTS_FAILED, failed
        return (Reason.HOSTS_UNREACHABLE, hosts) if hosts else None

    def _explain(self, hosts: list[str]) -> str:
        among = set(hosts)
        failures = [(host, each) for host, each in self._failures.items() if host in among]
        if failures:
            # Of those at the first task, the first in the recap: the others came by chance.
            first = min(host for host, each in failures if each.task == failures[0][1].task)
            message = f"{first} {self._failures[first].text}"
        else:
            message = f"{hosts[0]} failed. {self._last_error}".strip()
        if others := len(hosts) - 1:
            where = ", not all at this task" if len({each.task for _, each in failures}) > 1 else ""
            message += f" (and {others} more host{'s' if others > 1 else ''}{where})"
        return message

    def _tolerated(self) -> str | None:
        """Name the hosts whose failure the playbook has dealt with."""
        recap = self._recap.items()
        rescued = [host for host, counts in recap if counts["rescued"]]
        cleared = [
            host
            for host, counts in recap
            if counts["unreachable"]
            or (counts["failed"] and (host in self._failures or not counts["rescued"]))
        ]
        parts = [
            f"{what} on {first_few(hosts, _MOST_NAMED)}"
            for what, hosts in (("cleared a failure", cleared), ("rescued a failure", rescued))
            if hosts
        ]
        return f"The playbook {', and '.join(parts)}." if parts else None

    def _with_advice(self, message: str) -> str:
        if _NO_VAULT_FILE.search(message):
            return f"{message.removesuffix('.')}. {_VAULT_ADVICE}"
        # A plugin that cannot be imported is only warned of, and then is not found.
        is_not_found = self._plugin_lacks_library and _PLUGIN_NOT_FOUND.search(message)
        if self.library and (advice := self.library.on_collection(message)):
            return f"{message} {advice}"
        if self.library and (is_not_found or self._lacks_library(message)):
            return f"{message} {self.library.advice()}"
        return message

    def _lacks_library(self, text: str) -> bool:
        return bool(self.library and self.library.is_named_in(text))


def with_remarks(message: str | None, lost: str, handlers_due: dict[str, list[str]]) -> str | None:
    if handlers_due:
        names = dict.fromkeys(f'"{name}"' for each in handlers_due.values() for name in each)
        hosts = first_few(sorted(handlers_due), _MOST_NAMED)
        lost += f" Handlers were due and have not run: {first_few(names, _MOST_NAMED)}, on {hosts}."
        lost += " Only a new change notifies them again."
    if not (added := lost.strip()):
        return message
    return f"{message.removesuffix('.')}. {added}" if message else added

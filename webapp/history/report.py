"""A run in Markdown, for a pull request or a chat.

All that a playbook or a host has written stands in code, where it is no markup and mentions nobody.
"""

import re
from collections.abc import Collection, Iterator

from webapp.common.escapes import without_colours
from webapp.core.settings import settings
from webapp.history.drift import State, count_states, host_checks
from webapp.history.dry_run_changes import TaskForecast, dry_run_changes_of
from webapp.history.findings import Gap, findings_of
from webapp.rundir.vocabulary import Status
from webapp.runs.models import Run
from webapp.runs.recap import totals_of
from webapp.runs.steps import message_of, runs_behind

_LONGEST = 59_000
_LONGEST_TEXT = 6000
_MOST_HOSTS = 20
_FAILURES = (Gap.FAILED, Gap.UNREACHABLE)


def report_of(run: Run) -> str:
    parts = list(_verdict(run))
    room, left_out = _LONGEST - sum(map(len, parts)), 0
    for each in runs_behind(run):
        for heading, blocks in _sections(each).items():
            title = [f"### {heading}" + (f" in {_code(each.name)}" if each is not run else "")]
            for block in blocks:
                if (size := sum(map(len, [*title, block])) + 4) > room:
                    left_out += 1
                else:
                    parts, room, title = [*parts, *title, block], room - size, []
    if left_out:
        parts.append(f"**There is no room here for {left_out} more. The run's page has them all.**")
    return "\n\n".join([*parts, f"[Run {run.id}]({settings().run_url(run.id)})\n"])


def _verdict(run: Run) -> Iterator[str]:
    totals, kind = totals_of(run), "Dry run" if run.is_check else "Run"
    yield f"## {kind} {_code(run.name)}: {run.status}"
    verb = "would change" if run.is_check else "changed"
    counts = [f"{totals['changed_hosts']} {verb}", f"{totals['failed_hosts']} failed"]
    if dry_runs := [each for each in runs_behind(run) if each.is_check]:
        states = [count_states(host_checks(each)) for each in dry_runs]
        counts += [
            f"{sum(each[state] for each in states)} {words}"
            for state, words in ((State.UNKNOWN, "not fully checked"), (State.IN_SYNC, "in sync"))
        ]
    yield f"Hosts: {', '.join(counts)}."
    if not run.status.ended:
        yield "It has not ended, so this is not the whole picture."
    if message := run.apply_refusal or message_of(run):
        yield _fenced(message)


def _sections(run: Run) -> dict[str, list[str]]:
    """The most pressing first, since the last may not fit."""
    found = dry_run_changes_of(run, findings_of(run))
    failed = [each for each in found.unchecked if each.gap in _FAILURES]
    unchecked = [each for each in found.unchecked if each.gap not in _FAILURES and run.is_check]
    tolerated = " that the playbook let pass" if run.status is Status.SUCCESSFUL else ""
    sections = {
        f"Failures{tolerated}": failed,
        "Could not be checked": unchecked,
        "Changed for real" if run.is_check else "Changed": found.made,
        "Would change": found.changes,
    }
    return {name: [b for task in tasks for b in _blocks(task)] for name, tasks in sections.items()}


def _blocks(task: TaskForecast) -> Iterator[str]:
    for each in task.variants:
        alike = ", each with its own name" if each.but_for_names else ""
        text = f"\n\n{_fenced(each.text, 'diff' if each.is_diff else '')}" if each.text else ""
        yield f"{_code(task.task)} on {_hosts(each.hosts)}{alike}{text}"
    if task.left_out:
        yield f"{_code(task.task)} on {_hosts(task.left_out)}: only the run's page has room for it."


def _hosts(names: Collection[str]) -> str:
    more = f" and {len(names) - _MOST_HOSTS} more" if len(names) > _MOST_HOSTS else ""
    return ", ".join(map(_code, sorted(names)[:_MOST_HOSTS])) + more


def _code(text: str) -> str:
    line = " ".join(text.split())[:200].replace("`", "'")
    return f"`{line or '-'}`"


def _fenced(text: str, language: str = "") -> str:
    text = without_colours(text).rstrip("\n")
    if len(text) > _LONGEST_TEXT:
        text = f"{text[:_LONGEST_TEXT]}\n[cut here; the run's page has the rest]"
    # Longer than any in the text. GitLab would obey a line that starts with / outside of one.
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"

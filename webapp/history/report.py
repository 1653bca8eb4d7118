"""A run in Markdown, for a pull request or a chat.

All that a playbook or a host has written stands in code, where it is no markup and mentions nobody.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from playdeck.formats.listing import first_few
from webapp.common.escapes import without_colours
from webapp.core.problems import Conflict
from webapp.core.settings import settings
from webapp.history.drift import State, host_checks
from webapp.history.dry_run_changes import TaskForecast, dry_run_changes_of
from webapp.history.findings import Gap, findings_of
from webapp.history.visits import interrupted_tasks
from webapp.rundir.vocabulary import Status
from webapp.runs.models import Run
from webapp.runs.recap import totals_of
from webapp.runs.retry import end_of, hosts_to_retry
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
        checks = [check for each in dry_runs for check in host_checks(each).values()]
        partly = sum(
            state is State.UNKNOWN or not complete or bool(found.gaps)
            for state, complete, found in checks
        )
        in_sync = sum(each.state is State.IN_SYNC for each in checks)
        counts += [f"{partly} not fully checked", f"{in_sync} in sync"]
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
    blocks = {name: [b for t in tasks for b in _blocks(t)] for name, tasks in sections.items()}
    return {"Left undone": list(_left_undone(run))} | blocks


def _left_undone(run: Run) -> Iterator[str]:
    if run.is_check or not run.status.ended or run.status is Status.SUCCESSFUL:
        return
    tasks = defaultdict(list)
    for host, task in interrupted_tasks(run, end_of(run)):
        tasks[task["task"]].append(host)
    for name, hosts in tasks.items():
        yield f"{_code(name)} was interrupted on {_hosts(hosts)}. It may be half done."
    with suppress(Conflict):
        if stopped := hosts_to_retry(run)[1]:
            yield f"It did not finish on {_hosts(stopped)}."


def _blocks(task: TaskForecast) -> Iterator[str]:
    for each in task.variants:
        alike = ", each with its own name" if each.but_for_names else ""
        text = f"\n\n{_fenced(each.text, 'diff' if each.is_diff else '')}" if each.text else ""
        yield f"{_code(task.task)} on {_hosts(each.hosts)}{alike}{text}"
    if task.left_out:
        yield f"{_code(task.task)} on {_hosts(task.left_out)}: only the run's page has room for it."


def _hosts(names: Collection[str]) -> str:
    return first_few(map(_code, sorted(names)), _MOST_HOSTS)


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

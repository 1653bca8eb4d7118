"""What a dry run foresees, task by task, with the hosts that get the same change together."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache

from webapp.core.storage.database import db
from webapp.core.storage.off_loop import by_size
from webapp.history.findings import Findings, Gap, findings_of
from webapp.history.summary import excerpt_of
from webapp.runs.chunks import LineReader
from webapp.runs.diffs import NOT_SHOWN, diff_of, shortened
from webapp.runs.models import Run
from webapp.runs.results import read_result

_LONGEST_MESSAGE = 1000
_LONGEST_DIFF = 20_000
_ROOM_FOR_DIFFS = 300_000
_MOST_VARIANTS = 20


@dataclass
class Variant:
    """What one task says alike of some hosts. `text` is that of the first."""

    text: str
    is_diff: bool
    hosts: dict[str, int] = field(default_factory=dict)
    """The number of each host's result."""
    but_for_names: bool = False
    """Whether each host's own name stands where the first one's does."""


@dataclass
class TaskForecast:
    task: str
    action: str
    gap: Gap | None
    variants: list[Variant] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)
    """The hosts for whose variants there is no room."""


@dataclass
class DryRunChanges:
    changes: list[TaskForecast]
    made: list[TaskForecast]
    """What tasks with `check_mode: false` have changed already."""
    unchecked: list[TaskForecast]

    @property
    def without_diff(self) -> list[str]:
        """The tasks of whose changes only that they happen can be compared."""
        return [
            task.task
            for task in self.changes
            if any(not e.is_diff or e.text.strip() in NOT_SHOWN.values() for e in task.variants)
        ]


def dry_run_changes_of(dry_run: Run, hosts: Collection[str]) -> DryRunChanges:
    """Of one that has ended. Callers share the answer, and must not change it."""
    found = {host: each for host, each in findings_of(dry_run).items() if host in hosts}
    identity = str(db.engine.url), dry_run.created_at
    return by_size(
        dry_run.stored_bytes, _read, dry_run.id, _numbers(list(found.values())), identity
    )


_Numbers = tuple[tuple[int, Gap | None], ...]


def _numbers(hosts: list[Findings]) -> tuple[_Numbers, _Numbers, _Numbers]:
    return (
        tuple(sorted((seq, None) for each in hosts for seq in each.would_change)),
        tuple(sorted((seq, None) for each in hosts for seq in each.changed)),
        tuple(
            sorted(
                pair for each in hosts for pair in each.gaps.items() if pair[1] is not Gap.DELEGATED
            )
        ),
    )


@lru_cache(maxsize=8)
def _read(run_id: int, numbers: tuple[_Numbers, ...], _identity: object) -> DryRunChanges:
    reader = LineReader(run_id)
    changes, made, unchecked = (_by_task(reader, each) for each in numbers)
    _fit([*changes, *made, *unchecked])
    return DryRunChanges(changes, made, unchecked)


def _by_task(reader: LineReader, numbers: _Numbers) -> list[TaskForecast]:
    tasks: dict[object, TaskForecast] = {}
    variants: dict[object, dict[str, Variant]] = defaultdict(dict)
    for seq, gap in numbers:
        found = read_result(reader, seq)
        diff = None if gap else diff_of(found.result)
        has_message = gap in (None, Gap.FAILED, Gap.UNREACHABLE)
        text = diff or (excerpt_of(found, _LONGEST_MESSAGE) if has_message else "")
        # Not by `task_id`, which an included task gets anew in each batch of a `serial` play.
        key = found.play, found.path, found.task, gap
        tasks.setdefault(key, TaskForecast(found.task, found.action, gap))
        variant = variants[key].setdefault(text, Variant(text, bool(diff)))
        variant.hosts.setdefault(found.host, seq)
    for task_key, task in tasks.items():
        task.variants = _merge_by_name(list(variants[task_key].values()))
    return list(tasks.values())


def _merge_by_name(variants: list[Variant]) -> list[Variant]:
    """Join those that differ only in their host's own name. The most common comes first."""
    merged: dict[object, Variant] = {}
    for each in variants:
        host, *others = each.hosts
        name = rf"(?<![^\W_]){re.escape(host)}(?![^\W_])"
        key = each.text if others else tuple(re.split(name, each.text))
        if (first := merged.setdefault(key, each)) is not each:
            first.hosts |= each.hosts
            first.but_for_names = True
    return sorted(merged.values(), key=lambda each: -len(each.hosts))


def _fit(tasks: list[TaskForecast]) -> None:
    """Keep the page small. Each task shows one variant before any shows a second."""
    room = _ROOM_FOR_DIFFS
    offered = [(rank, task, each) for task in tasks for rank, each in enumerate(task.variants)]
    for task in tasks:
        task.variants = []
    for rank, task, each in sorted(offered, key=lambda offer: offer[0]):
        each.text = shortened(each.text, _LONGEST_DIFF)
        if rank < _MOST_VARIANTS and len(each.text) <= room:
            room -= len(each.text)
            task.variants.append(each)
        else:
            task.left_out |= each.hosts

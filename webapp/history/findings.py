"""What a run's results say of each host: what changed, what would, and what was not checked."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import lru_cache

from webapp.core.storage.database import db
from webapp.core.storage.off_loop import by_size
from webapp.history import evidence
from webapp.rundir.events import Event, head
from webapp.rundir.vocabulary import EventType, ResultStatus
from webapp.runs.chunks import lines_after
from webapp.runs.models import Run

_NOT_WANTED = {"skip_reason", "skipped_reason", "false_condition"}


class Gap(StrEnum):
    """Why a task does not tell whether it would change a host."""

    UNREACHABLE = auto()
    FAILED = auto()
    NO_CHECK_MODE = auto()
    HIDDEN = auto()


@dataclass
class Findings:
    """Of one host. Results are given by their numbers."""

    would_change: list[int] = field(default_factory=list)
    changed: list[int] = field(default_factory=list)
    gaps: dict[int, Gap] = field(default_factory=dict)
    skipped: int = 0
    found_in_order: bool = False
    """Whether a task that can make changes had none to make."""


def findings_of(run: Run) -> Mapping[str, Findings]:
    """For each host that has a result. Callers share the answer, and must not change it."""
    identity = str(db.engine.url), run.created_at
    return by_size(run.stored_bytes, _read, run.id, run.last_seq, run.is_check, identity)


@lru_cache(maxsize=8)
def _read(run_id: int, last_seq: int, is_check: bool, _identity: object) -> dict[str, Findings]:
    hosts: dict[str, Findings] = defaultdict(Findings)
    seq = 0
    while seq < last_seq and (lines := lines_after(run_id, seq)[: last_seq - seq]):
        seq += len(lines)
        for line in lines:
            if (found := head(line)) and found.type == EventType.RESULT:
                event = json.loads(line)
                _note(hosts[event["host"]], event, is_check)
    return dict(hosts)


def _note(host: Findings, event: Event, is_check: bool) -> None:
    status, seq = event["status"], event["seq"]
    host.skipped += status == ResultStatus.SKIPPED
    is_dry = evidence.was_dry(event, is_check)
    if gap := _gap(event, is_dry):
        host.gaps[seq] = gap
    # A task may fail after it has made a change, or found one to make.
    says_so = status != ResultStatus.SKIPPED and event["result"].get("changed")
    if status == ResultStatus.CHANGED or says_so:
        (host.would_change if is_dry else host.changed).append(seq)
    elif status == ResultStatus.OK and is_dry and evidence.could_find_a_change(event):
        # What runs for real in a dry run mostly just asks something, for a later task.
        host.found_in_order = True


def _gap(event: Event, is_dry: bool) -> Gap | None:
    if evidence.was_unreachable(event):
        return Gap.UNREACHABLE
    is_skipped = event["status"] == ResultStatus.SKIPPED
    if not is_skipped and event["status"] not in evidence.PASSED:
        return Gap.FAILED
    if not evidence.could_find_a_change(event):
        return None
    for part in evidence.parts_of(event):
        # The module gave up, and `failed_when` passed that over. Ansible says so from 2.19 on.
        if is_dry and "failed_when_suppressed_exception" in part and not part.get("changed"):
            return Gap.FAILED
        # A task that its own condition left out would not run for real either.
        if (is_skipped or part.get("skipped")) and not part.keys() & _NOT_WANTED:
            return Gap.HIDDEN if "censored" in part else Gap.NO_CHECK_MODE
    return None

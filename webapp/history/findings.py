"""What a run's results say of each host: what changed, what would, and what was not checked."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import lru_cache
from typing import Any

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
    DEPENDS_ON_DRY_RUN = auto()
    MAY_NOTIFY = auto()
    OVERRULED = auto()
    DELEGATED = auto()


@dataclass
class Findings:
    """Of one host. Results are given by their numbers."""

    would_change: list[int] = field(default_factory=list)
    changed: list[int] = field(default_factory=list)
    gaps: dict[int, Gap] = field(default_factory=dict)
    skipped: int = 0
    found_in_order: bool = False
    """Whether a task that can make changes went to the host, and had none to make."""
    is_cut_short: bool = False
    """Whether a `meta` that depends on the dry run may have ended its play."""
    has_more_to_do: bool = False
    """Whether a real run would do anything that this one left out, even if only to read."""


def findings_of(run: Run) -> Mapping[str, Findings]:
    """For each host that has a result. Callers share the answer, and must not change it."""
    identity = str(db.engine.url), run.created_at
    return by_size(run.stored_bytes, _read, run.id, run.last_seq, run.is_check, identity)


@lru_cache(maxsize=8)
def _read(run_id: int, last_seq: int, is_check: bool, _identity: object) -> dict[str, Findings]:
    hosts: dict[str, Findings] = defaultdict(Findings)
    delegated: list[tuple[str, int]] = []
    seq = 0
    while seq < last_seq and (lines := lines_after(run_id, seq)[: last_seq - seq]):
        seq += len(lines)
        for line in lines:
            if (found := head(line)) and found.type == EventType.RESULT:
                event = json.loads(line)
                _note(own := hosts[event["host"]], event, is_check)
                if event["seq"] in own.gaps or event["seq"] in own.would_change[-1:]:
                    delegated += ((name, event["seq"]) for name in event.get("delegated_to", []))
            elif found and found.type == EventType.TASK and b'"cut_short"' in line:
                for name in json.loads(line).get("cut_short", []):
                    hosts[name].is_cut_short = True
    for delegate, number in delegated:
        # A skipped task's `delegate_to` is still a template, so it could be any of them.
        for name in hosts if "{" in delegate else hosts.keys() & {delegate}:
            if number not in hosts[name].would_change:
                hosts[name].gaps.setdefault(number, Gap.DELEGATED)
    return dict(hosts)


def _note(host: Findings, event: Event, is_check: bool) -> None:
    status, seq = event["status"], event["seq"]
    host.skipped += status == ResultStatus.SKIPPED
    is_dry = evidence.was_dry(event, is_check)
    if gap := _gap(event, is_dry):
        host.gaps[seq] = gap
    host.has_more_to_do |= bool(
        gap or _doubt(event) is Gap.DEPENDS_ON_DRY_RUN or _passed_over(event)
    )
    # A task may fail after it has made a change, or found one to make.
    says_so = status != ResultStatus.SKIPPED and event["result"].get("changed")
    if status == ResultStatus.CHANGED or says_so:
        (host.would_change if is_dry else host.changed).append(seq)
    elif status == ResultStatus.OK and is_dry and evidence.could_find_a_change(event):
        # What runs for real in a dry run mostly just asks something, for a later task.
        host.found_in_order |= not gap and evidence.ran_on_the_host(event)


def _gap(event: Event, is_dry: bool) -> Gap | None:
    if evidence.was_unreachable(event):
        return Gap.UNREACHABLE
    is_skipped = event["status"] == ResultStatus.SKIPPED
    if not is_skipped and event["status"] not in evidence.PASSED:
        return Gap.FAILED
    if (doubt := _doubt(event)) is Gap.MAY_NOTIFY:
        return doubt
    if not evidence.could_find_a_change(event):
        return doubt if doubt is Gap.DEPENDS_ON_DRY_RUN and evidence.steers(event) else None
    for part in evidence.parts_of(event):
        # The module gave up, and `failed_when` passed that over. Ansible says so from 2.19 on.
        if is_dry and "failed_when_suppressed_exception" in part and not part.get("changed"):
            return Gap.FAILED
    if part_left_out := _passed_over(event):
        return Gap.HIDDEN if "censored" in part_left_out[0] else Gap.NO_CHECK_MODE
    return doubt if is_dry or doubt is Gap.DEPENDS_ON_DRY_RUN else None


def _passed_over(event: Event) -> list[dict[str, Any]]:
    """A task that its own condition left out would not run for real either."""
    is_skipped = event["status"] == ResultStatus.SKIPPED
    skipped = (part for part in evidence.parts_of(event) if is_skipped or part.get("skipped"))
    return [part for part in skipped if not part.keys() & _NOT_WANTED]


def _doubt(event: Event) -> Gap | None:
    if "doubt" in event:
        return Gap(event["doubt"])
    # Runs from before 0.5 have no `doubt`.
    is_plain = "ansible_check_mode" in str(event["result"].get("false_condition"))
    return Gap.DEPENDS_ON_DRY_RUN if is_plain and event.get("check_mode") is not False else None

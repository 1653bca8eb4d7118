"""Whether a request may start. The page shows this answer, the API acts on it, and the engine asks
again as it claims the run. It knows only what `Facts` tells it, and changes nothing."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple, Protocol

from webapp.accounts.environments.schema import EnvironmentIn
from webapp.common.time_in_words import time_in_words
from webapp.core.web.permissions import Actor, Permission
from webapp.rundir.vocabulary import Reason

NEWEST = sys.maxsize
ANY_HOST = "*"
"""Among a request's hosts: it gets more as it runs, or none can be told."""
AGAIN = "Start a new dry run."
_A_LOOK_HOLDS = timedelta(minutes=1)

Hosts = frozenset[str]


class Stage(Enum):
    NEW = auto()
    UNDECIDED = auto()
    QUEUED = auto()
    RUNNING = auto()
    BETWEEN_STEPS = auto()
    """A step that has ended, while its pipeline has more to do on the same inventory."""
    ENDED = auto()


@dataclass(frozen=True, kw_only=True)
class Request:
    """A run, or one to be. `models.Terms` describes the fields that are not the run's own."""

    created_at: datetime
    id: int = NEWEST
    stage: Stage = Stage.NEW
    user: str = ""
    environments: Sequence[str] = ("",)
    """Several only for a pipeline."""
    template: str | None = None
    project: str | None = None
    commit: str | None = None
    second_look: int | None = None
    applies: int | None = None
    not_before: datetime | None = None
    started_at: datetime | None = None
    is_check: bool = False
    apply_pending: bool = False
    is_pipeline: bool = False
    is_step: bool = False
    step_of: str | None = None
    """Its pipeline's template."""
    is_scheduled: bool = False
    lacks_node: bool = False
    is_paused: bool = False

    age: int = NEWEST
    user_id: int | None = None
    permission: Permission = Permission.LAUNCH_TEMPLATES
    approval: bool = False
    is_vetted: bool = True
    is_approved: bool = False
    is_rollback: bool = False
    recheck: bool = False
    looked_at: datetime | None = None
    note: str | None = None
    place: str = ""
    line: str | None = None
    pipeline: str | None = None
    undoes: Sequence[str] = ()
    undoes_since: datetime | None = None
    tasks: str = ""
    hosts: Sequence[str] | None = None

    @property
    def environment(self) -> str:
        return self.environments[0] if len(self.environments) == 1 else ""

    @property
    def lines(self) -> set[str]:
        """The templates and pipelines among whose runs it keeps its order."""
        return (
            set() if self.is_check else set(filter(None, (self.line, self.pipeline, *self.undoes)))
        )


class Outdated(NamedTuple):
    cause: str
    by: Request | None = None
    """The run that has changed one of the hosts."""


class Facts(Protocol):
    now: datetime

    def rules(self, environment: str) -> EnvironmentIn: ...

    def user(self, user_id: int) -> Actor | None:
        """None if they are deleted or disabled."""

    def anyone_may_decide(self, environments: Sequence[str], other_than: str) -> bool: ...

    def unended(self, request: Request) -> Iterable[Request]:
        """The real runs in its place that share one of its lines."""

    def started_after(self, request: Request) -> Iterable[Request]:
        """The same, of those that were asked for later and have started."""

    def hosts(self, request: Request) -> Hosts | None:
        """None until they are known."""

    def is_newer(self, project: str, commit: str, than: str) -> bool: ...

    def outdated(self, dry_run_id: int, hosts: Sequence[str] | None) -> Outdated | None: ...


class Action(Enum):
    START = auto()
    WAIT = auto()
    REFUSE = auto()
    RENEW = auto()
    """Put a fresh dry run in this apply's place."""
    LOOK = auto()
    """It would start, but must first make sure that its dry run still holds."""


class Verdict(NamedTuple):
    action: Action
    reason: Reason | None = None
    cause: str | None = None
    other: int | None = None
    """The run that it waits behind, or that has overtaken it."""
    unknown: tuple[Request, ...] = ()
    """Those whose hosts must be known before more can be said."""


def as_launched(request: Request, facts: Facts) -> Request:
    """Under `dry_run_first`, a template's launch becomes a dry run whose apply follows."""
    if request.is_check or not goes_first(request, facts):
        return request
    return replace(request, is_check=True, apply_pending=True, not_before=None)


def goes_first(request: Request, facts: Facts) -> bool:
    is_exempt = request.applies or request.is_pipeline or request.is_approved
    return bool(
        request.template and not is_exempt and facts.rules(request.environment).dry_run_first
    )


def needs_approval(request: Request, facts: Facts) -> bool:
    if request.is_approved or request.is_pipeline:
        return request.approval and not request.is_approved
    if request.is_check and goes_first(request, facts):
        return not request.is_vetted
    rules = facts.rules(request.environment)
    return bool(request.approval or rules.approvers or (request.template and rules.dry_run_first))


def expiry_of(request: Request, facts: Facts) -> datetime | None:
    """Outside of all environments, a request waits for ever."""
    if not request.environment:
        return None
    return request.created_at + facts.rules(request.environment).patience


def gate(request: Request, facts: Facts) -> Verdict:
    newer = [each for each in facts.started_after(request) if _may_overtake(each, request, facts)]
    if winner := next((each for each in newer if _share_a_host(each, request, facts)), None):
        cause = f"Run {winner.id} was asked for later, and has started on one of its hosts."
        return Verdict(Action.REFUSE, Reason.SUPERSEDED, cause, winner.id)
    unknown = (request,) if newer and facts.hosts(request) is None else ()
    if verdict := refusal(request, facts, has_rival=bool(unknown)) or _hold(request, facts):
        return verdict._replace(unknown=unknown)
    if unknown:
        return _behind(newer[0], unknown)
    if request.stage is Stage.NEW or request.is_pipeline:
        return Verdict(Action.START)
    return _turn(request, facts)


def refusal(request: Request, facts: Facts, has_rival: bool = False) -> Verdict | None:
    """What ends it, or renews it, whatever other requests there are."""
    if cause := None if request.is_rollback else _why_not_entitled(request, facts):
        return Verdict(Action.REFUSE, Reason.LAUNCHER_GONE, cause)
    if request.applies and (outdated := facts.outdated(request.applies, request.hosts)):
        other = outdated.by
        if not (other and other.place == request.place and other.lines & request.lines):
            return Verdict(Action.REFUSE, Reason.STALE, f"{outdated.cause} {AGAIN}")
        if other.stage is not Stage.RUNNING and not has_rival:
            return Verdict(Action.RENEW, Reason.STALE, outdated.cause)
    if request.stage is Stage.NEW:
        if not request.is_step and (frozen := _why_frozen(request, facts)):
            return Verdict(Action.REFUSE, Reason.FROZEN, frozen)
        will_wait = request.apply_pending or needs_approval(request, facts)
        if will_wait and (cause := why_none_may_decide(request, facts)):
            return Verdict(Action.REFUSE, Reason.APPROVAL, cause)
    elif request.stage is Stage.UNDECIDED:
        if (expiry := expiry_of(request, facts)) and expiry <= facts.now:
            patience = time_in_words(facts.rules(request.environment).approval_timeout)
            return Verdict(Action.REFUSE, Reason.APPROVAL, f"Nobody approved it within {patience}.")
    elif needs_approval(request, facts):
        # Its files were not fixed at the launch, so no approver could be shown what would run.
        cause = f"Runs in {request.environment} have come to need approval. Launch it again."
        return Verdict(Action.REFUSE, Reason.STALE, cause)
    return None


def why_none_may_decide(request: Request, facts: Facts) -> str | None:
    if facts.anyone_may_decide(request.environments, request.user):
        return None
    if facts.rules(request.environment).approvers:
        advice = f"An admin must give {request.environment} another approver."
    else:
        where = f" in {request.environment}" if request.environment else ""
        advice = f"An admin must make another user an editor{where}."
    return f"It needs a second person's approval, and there is nobody who could give it. {advice}"


def would_overtake(request: Request, facts: Facts) -> list[Request]:
    """The requests that are held up, and that end if this one starts on one of their hosts."""
    started = replace(request, started_at=facts.now, is_check=False)
    if request.is_check and not request.apply_pending:
        return []
    held = (
        each for each in facts.unended(started) if not (each.started_at or _is_due(each, facts))
    )
    return [each for each in held if _may_overtake(started, each, facts)]


def _why_not_entitled(request: Request, facts: Facts) -> str | None:
    if request.user_id is None:
        return None
    if (user := facts.user(request.user_id)) is None:
        return f"{request.user}, who asked for it, is disabled or deleted."
    user = user.as_launcher(request.template, request.step_of)
    if all(user.can(request.permission, each) for each in request.environments):
        return None
    where = f" in {request.environment}" if request.environment else ""
    return f"{request.user}, who asked for it, may no longer launch it{where}."


def _why_frozen(request: Request, facts: Facts) -> str | None:
    if request.is_check or request.is_rollback:
        return None
    return facts.rules(request.environment).why_frozen(request.environment)


def _hold(request: Request, facts: Facts) -> Verdict | None:
    """These may last for days, so such a request keeps nothing from others."""
    if request.stage is Stage.UNDECIDED:
        cause = why_none_may_decide(request, facts) or request.note
        return Verdict(Action.WAIT, Reason.APPROVAL, cause)
    if needs_approval(request, facts):
        return Verdict(Action.WAIT, Reason.APPROVAL, request.note)
    if request.not_before and request.not_before > facts.now:
        return Verdict(Action.WAIT, Reason.SCHEDULED)
    return Verdict(Action.WAIT, Reason.FROZEN) if _why_frozen(request, facts) else None


def _is_due(request: Request, facts: Facts) -> bool:
    return not (request.lacks_node or _hold(request, facts))


def _turn(request: Request, facts: Facts) -> Verdict:
    for other in facts.unended(request):
        if other.id == request.id or not _goes_before(other, request, facts):
            continue
        mine, theirs = facts.hosts(request), facts.hosts(other)
        if mine is None or theirs is None:
            return _behind(other, tuple(e for e in (other, request) if facts.hosts(e) is None))
        if ANY_HOST in mine | theirs or mine & theirs:
            cause = f"Waiting for run {other.id}, which has one of its hosts."
            if other.is_paused:
                cause += " That is paused, until someone resumes or cancels it."
            if other.stage is Stage.BETWEEN_STEPS:
                cause = f"Waiting for the pipeline of run {other.id} to finish with its hosts."
            return Verdict(Action.WAIT, Reason.EARLIER_RUN, cause, other.id)
    if request.recheck and not (
        request.looked_at and facts.now - request.looked_at < _A_LOOK_HOLDS
    ):
        return Verdict(Action.LOOK, Reason.SECOND_LOOK)
    return Verdict(Action.START)


def _behind(other: Request, unknown: tuple[Request, ...]) -> Verdict:
    cause = f"Finding out whether run {other.id} has one of its hosts."
    return Verdict(Action.WAIT, Reason.EARLIER_RUN, cause, other.id, unknown)


def _goes_before(other: Request, request: Request, facts: Facts) -> bool:
    """Nothing waits for a newer request that is not running, so no two wait for each other."""
    if other.is_pipeline or (other.age == request.age and other.line != request.line):
        return False
    if other.stage is Stage.BETWEEN_STEPS:
        # Otherwise an older release would test, and roll back, what the newer one has deployed.
        return other.age < request.age and other.pipeline == request.pipeline
    is_older = (other.age, other.id) < (request.age, request.id)
    return other.stage is Stage.RUNNING or (is_older and _is_due(other, facts))


def _may_overtake(newer: Request, older: Request, facts: Facts) -> bool:
    """But for their hosts."""
    if newer.age <= older.age or newer.started_at is None:
        return False
    if older.undoes_since and newer.started_at < older.undoes_since:
        return False
    if newer.line == older.line and newer.tasks not in ("", older.tasks):
        return False
    if newer.is_scheduled and not older.is_scheduled:
        if not (newer.project and newer.commit and older.commit):
            return False
        return facts.is_newer(newer.project, newer.commit, older.commit)
    return True


def _share_a_host(started: Request, older: Request, facts: Facts) -> bool:
    theirs, own = facts.hosts(started), facts.hosts(older)
    return bool(theirs and own and (own == {ANY_HOST} or (theirs & own) - {ANY_HOST}))

"""What the gate needs to know, read from the database. One `CurrentFacts` is for one look."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cache, cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from webapp.accounts.environments.schema import GROUP_MARK
from webapp.accounts.environments.store import rules_of
from webapp.accounts.models import User
from webapp.accounts.standings import actor_of
from webapp.automation.launch.commits import is_newer
from webapp.automation.launch.gate import NEWEST, Hosts, Outdated, Request, Stage
from webapp.automation.launch.models import Terms
from webapp.automation.launch.snapshot import changed_host, changed_things
from webapp.core.settings import settings
from webapp.core.storage.database import db, now
from webapp.core.web.permissions import Actor, Permission
from webapp.rundir.vocabulary import UNENDED, Reason, Status
from webapp.runs.models import Kind, Run, RunHost, Step, StepStatus, Trigger

IMPLICIT_LOCALHOST = "(localhost)"
UNDECIDED = (Run.status == Status.WAITING, Run.reason == Reason.APPROVAL, Run.stop_reason.is_(None))
UNSTARTED = (Run.status.in_(UNENDED), Run.started_at.is_(None), Run.stop_reason.is_(None))
_HELD = Run.reason.in_([Reason.APPROVAL, Reason.SCHEDULED, Reason.FROZEN, Reason.NO_NODE])

_FIELDS = [each.name for each in fields(Request)]
TERMS = [name for name in _FIELDS if name in Terms.__table__.c]
_OF_RUN = [name for name in _FIELDS if name in Run.__table__.c]


@cache
def _rows() -> sa.Select[*tuple[Any, ...]]:
    parent = aliased(Run)
    return sa.select(
        *(getattr(Terms, name) for name in TERMS),
        *(getattr(Run, name) for name in _OF_RUN),
        *(Run.status, Run.reason, Run.kind, Run.trigger, Run.parent, Run.environment),
        sa.select(parent.template)
        .where(parent.id == Run.parent)
        .scalar_subquery()
        .label("step_of"),
    ).join_from(Run, Terms)


def is_approver(by: Actor, environments: Sequence[str]) -> bool:
    """A pipeline may be in several environments. One's approver decides, if they see all."""
    may = any(by.can(Permission.APPROVE_RUNS, each) for each in environments)
    return may and all(map(by.sees, environments))


def requests(*where: sa.ColumnElement[bool], stage: Stage | None = None) -> list[Request]:
    """Oldest first."""
    rows = db.session.execute(_rows().where(*where).order_by(Terms.age, Run.id)).all()
    return [_request(row, stage) for row in rows]


def request_of(run_id: int) -> Request | None:
    return next(iter(requests(Run.id == run_id)), None)


def _request(row: sa.Row[*tuple[Any, ...]], stage: Stage | None) -> Request:
    if row.status.ended:
        stage = stage or Stage.ENDED
    elif row.started_at:
        stage = Stage.RUNNING
    else:
        stage = Stage.UNDECIDED if row.status is Status.WAITING else Stage.QUEUED
    is_pipeline = row.kind in (Kind.PIPELINE, Kind.APPROVAL)
    own = [row.environment or ""]
    return Request(
        **dict(zip((*TERMS, *_OF_RUN), row, strict=False)),
        stage=stage,
        environments=db.session.get_one(Run, row.id).environments if is_pipeline else own,
        is_pipeline=is_pipeline,
        is_step=bool(row.parent),
        step_of=row.step_of,
        is_scheduled=row.trigger is Trigger.SCHEDULE,
        is_paused=row.reason is Reason.PAUSED,
        lacks_node=row.reason is Reason.NO_NODE,
    )


class CurrentFacts:
    """`by` is whoever asks just now. With `only_held`, the queue itself is not read."""

    def __init__(self, by: Actor | None = None, only_held: bool = False) -> None:
        self.now = now()
        self.rules = cache(rules_of)
        self.is_newer = is_newer
        self._only_held = only_held
        self._users: dict[int | None, Actor | None] = {by.user_id: by} if by else {}
        self._deciders = cache(self._two_deciders)
        self._started = cache(self._read_started)
        self._reached = cache(_reached_by)

    def user(self, user_id: int) -> Actor | None:
        if user_id not in self._users:
            user = db.session.get(User, user_id, populate_existing=True)
            self._users[user_id] = None if user is None or user.disabled else actor_of(user)
        return self._users[user_id]

    def anyone_may_decide(self, environments: Sequence[str], other_than: str) -> bool:
        return bool(self._deciders(tuple(environments)) - {other_than})

    def unended(self, request: Request) -> Iterator[Request]:
        lines = request.lines
        found = (each for line in lines for each in self._unended.get((request.place, line), []))
        return found if len(lines) < 2 else iter({each.id: each for each in found}.values())

    def started_after(self, request: Request) -> Iterator[Request]:
        for line in request.lines if request.age != NEWEST else ():
            oldest = next(iter(self._unended.get((request.place, line), [])), request)
            yield from self._started(request.place, line, min(oldest.age, request.age))

    def hosts(self, request: Request) -> Hosts | None:
        planned = None if request.hosts is None else frozenset(request.hosts)
        if request.started_at is None:
            return planned
        reached = self._reached(request.id)
        return (
            (reached | (planned or reached) or None) if request.stage is Stage.RUNNING else reached
        )

    def outdated(self, dry_run_id: int, hosts: Sequence[str] | None = None) -> Outdated | None:
        if cause := changed_things(dry_run_id):
            return Outdated(cause)
        if not (
            found := changed_host(
                dry_run_id, None if IMPLICIT_LOCALHOST in (hosts or ()) else hosts
            )
        ):
            return None
        run_id, host = found
        cause = f"Run {run_id} has changed the host {host} since the dry run."
        return Outdated(cause, request_of(run_id))

    @cached_property
    def _unended(self) -> dict[tuple[str, str], list[Request]]:
        is_going = Run.started_at.is_not(None) & (Run.kind != Kind.PIPELINE)
        wanted = sa.and_(*UNSTARTED, _HELD) if self._only_held else sa.and_(*UNSTARTED) | is_going
        found = requests(Run.status.in_(UNENDED), Terms.line.is_not(None), wanted)
        if not self._only_held:
            found += requests(Run.id.in_(_steps_in_between()), stage=Stage.BETWEEN_STEPS)
        by_line = defaultdict(list)
        for each in sorted(found, key=lambda each: each.age):
            for line in each.lines:
                by_line[each.place, line].append(each)
        return by_line

    def _read_started(self, place: str, line: str, age: int) -> list[Request]:
        is_later = sa.or_(
            *((each == line) & (Terms.age > age) for each in (Terms.line, Terms.pipeline))
        )
        is_real = (
            ~Run.is_check | Terms.stands_for_apply,
            Run.kind != Kind.PIPELINE,
            Run.started_at.is_not(None),
        )
        return requests(is_later, Terms.place == place, *is_real)

    def _two_deciders(self, environments: tuple[str, ...]) -> set[str]:
        """Enough to tell whether there is one beside any launcher."""
        found = set(self._yet_to_sign_in(environments))
        for user in db.session.scalars(sa.select(User).filter_by(disabled=False)).all():
            if len(found) < 2 and is_approver(actor_of(user), environments):
                found.add(user.name)
        return found

    def _yet_to_sign_in(self, environments: Iterable[str]) -> Iterator[str]:
        """Single sign-on makes its users as they come, so a group may have unknown members."""
        for name in environments if settings().oidc_issuer else ():
            rules = self.rules(name)
            named = rules.approvers or rules.members if name else [GROUP_MARK]
            yield from (each for each in named if each.startswith(GROUP_MARK))


def _reached_by(run_id: int) -> Hosts:
    hosts = frozenset(db.session.scalars(sa.select(RunHost.host).filter_by(run_id=run_id)))
    return hosts | {IMPLICIT_LOCALHOST} if hosts == {"localhost"} else hosts


def _steps_in_between() -> sa.Select[int | None]:
    """Of pipelines that are going on, rather than waiting for a person or a time."""
    steps, runs = Step.__table__, Run.__table__
    other, parent = steps.alias().c, runs.alias().c
    is_sibling = other.pipeline_id == steps.c.pipeline_id
    unended = [StepStatus.PENDING, *map(StepStatus, UNENDED)]
    has_more = sa.exists().where(
        is_sibling, other.place == steps.c.place, other.status.in_(unended)
    )
    is_held = sa.exists().where(is_sibling, runs.c.id == other.run_id, *UNSTARTED[:1], _HELD)
    going = sa.select(parent.id).where(parent.status == Status.RUNNING)
    return sa.select(steps.c.run_id).where(
        steps.c.pipeline_id.in_(going), ~steps.c.is_kept, has_more, ~is_held.correlate(steps)
    )

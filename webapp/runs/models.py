from datetime import datetime
from enum import StrEnum, auto
from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, ForeignKey, Index, UniqueConstraint, select, text
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.problems import NotFound
from webapp.core.storage.database import Model, db, now
from webapp.core.storage.encryption import Sealed
from webapp.core.storage.sight import OUTSIDE, current_sight, is_in_one_of, restrict
from webapp.rundir.halt import Halt
from webapp.rundir.vocabulary import UNENDED, Reason, ResultStatus, Status


class Kind(StrEnum):
    ADHOC = auto()
    PLAYBOOK = auto()
    PIPELINE = auto()
    APPROVAL = auto()
    """A step that only waits for a second person."""


class Trigger(StrEnum):
    API = auto()
    WEB = auto()
    SCHEDULE = auto()
    WEBHOOK = auto()


class StepStatus(StrEnum):
    """That of the step's run, or one of the first two."""

    PENDING = auto()
    SKIPPED = auto()
    QUEUED = auto()
    RUNNING = auto()
    WAITING = auto()
    SUCCESSFUL = auto()
    CANCELED = auto()
    TIMEOUT = auto()
    FAILED = auto()
    ERROR = auto()

    @property
    def ended(self) -> bool:
        return self not in (StepStatus.PENDING, *UNENDED)

    @property
    def is_bad(self) -> bool:
        return self.ended and self not in (StepStatus.SUCCESSFUL, StepStatus.SKIPPED)


def of_run() -> ForeignKey:
    """For a row that goes when its run is deleted."""
    return ForeignKey("runs.id", ondelete="CASCADE")


class Run(Model):
    __tablename__ = "runs"
    __table_args__ = (
        UniqueConstraint("user", "idempotency_key"),
        Index(None, "apply_pending", sqlite_where=text("apply_pending = 1")),
        Index(None, "dropped_at", sqlite_where=text("dropped_at IS NOT NULL")),
        Index(None, "parent", sqlite_where=text("parent IS NOT NULL")),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    kind: Mapped[Kind]
    status: Mapped[Status] = mapped_column(default=Status.QUEUED, index=True)
    reason: Mapped[Reason | None]
    message: Mapped[str | None]
    rc: Mapped[int | None]
    user: Mapped[str] = mapped_column(index=True)
    """A name rather than a reference, so that history outlives its user."""
    trigger: Mapped[Trigger]
    template: Mapped[str | None] = mapped_column(index=True)
    project: Mapped[str | None]
    playbook: Mapped[str | None] = mapped_column(index=True)
    """The file in the project, for a run of one."""
    commit: Mapped[str | None]
    ansible_version: Mapped[str | None]
    sandboxed: Mapped[bool | None]
    queue: Mapped[str | None]
    rerun_of: Mapped[int | None]
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    started_at: Mapped[datetime | None]
    """Set when the engine claims the run, and cleared if it goes back to the queue."""
    finished_at: Mapped[datetime | None]
    is_check: Mapped[bool] = mapped_column(server_default="0", default=False)
    request_size: Mapped[int] = mapped_column(server_default="0", default=0)
    outputs_size: Mapped[int] = mapped_column(server_default="0", default=0)
    totals: Mapped[dict[str, Any] | None]
    """The sums of the stored recap. None while there is none: see `runs.recap`."""
    prompt: Mapped[dict[str, Any] | None]
    idempotency_key: Mapped[str | None]

    exclusive: Mapped[bool] = mapped_column(default=False)
    exclusive_hosts: Mapped[list[str] | None] = mapped_column(deferred=True)
    stop_reason: Mapped[Reason | None]
    """Set by a cancel, for the engine to carry out."""
    stopped_by: Mapped[str | None]
    halt: Mapped[Halt | None] = mapped_column(JSON(none_as_null=True))
    progress: Mapped[dict[str, Any] | None]
    """Of its current play."""
    last_seq: Mapped[int] = mapped_column(default=0)
    """The last event that the database has."""
    stored_bytes: Mapped[int] = mapped_column(default=0)
    """Where the next event starts in the event file."""
    stored_pack_bytes: Mapped[int] = mapped_column(server_default="0", default=0)
    """The same for the pack of its files."""

    environment: Mapped[str | None] = mapped_column(index=True)
    """A name, as `user` is. The runs of a deleted environment are for admins alone."""
    chosen_inventory: Mapped[str | None]
    """For a run of a template that asks for its inventory."""
    not_before: Mapped[datetime | None]
    decisions: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list, server_default="[]")
    superseded_by: Mapped[int | None]
    applies: Mapped[int | None]
    applied_in: Mapped[int | None]
    apply_pending: Mapped[bool] = mapped_column(server_default="0", default=False)
    """For a dry run that is applied by itself, until that is done or given up."""
    apply_refusal: Mapped[str | None]
    second_look: Mapped[int | None]
    """For an apply, the dry run that it made just before its start."""
    rechecks: Mapped[int | None]
    """For a second look, the apply that it checks."""
    is_other_code: Mapped[bool] = mapped_column(server_default="0", default=False)
    """It has a working tree or another ref than the usual, so it says nothing about drift."""
    continued_in: Mapped[int | None]
    """The run in which its request goes on."""
    dropped_at: Mapped[datetime | None]
    """When its request ended without running."""
    folder_copy: Mapped[str | None]
    """For a run with approval, the name of the copy of its folder projects."""
    parent: Mapped[int | None]
    """For a step's run, its pipeline."""

    @property
    def environments(self) -> list[str]:
        """For any reader. A pipeline is in all of its steps'. With several, it names none."""
        if self.kind is not Kind.PIPELINE:
            return [self.scope]
        steps = Step.__table__.c
        theirs = select(steps.environment).where(steps.pipeline_id == self.id)
        return sorted({each or OUTSIDE for each in db.session.scalars(theirs)})

    @property
    def stopping(self) -> Halt | None:
        """A pause or a cancel that has yet to take effect."""
        if self.status.ended or self.stop_reason or not (self.halt and self.halt["after"]):
            return None
        return None if (self.reason, self.halt["action"]) == (Reason.PAUSED, "pause") else self.halt

    @property
    def goes_on_in(self) -> int | None:
        """By itself, so whoever waits for this run waits for that one."""
        return None if self.kind is Kind.PIPELINE else self.continued_in

    @property
    def is_partly_hidden(self) -> bool:
        """Whether it is a pipeline with steps that the reader may not see."""
        if self.kind is not Kind.PIPELINE or (sight := current_sight()) is None:
            return False
        return not sight.issuperset(self.environments)

    @property
    def scope(self) -> str:
        """Its environment, as the rows of its hosts and facts name it."""
        return self.environment or OUTSIDE

    @property
    def request(self) -> dict[str, Any]:
        """The request with its secrets masked. Each use reads it afresh."""
        mine = select(RunDetails.request).filter_by(run_id=self.id)
        shown: dict[str, Any] | None = db.session.scalar(mine)
        if shown is None:
            raise NotFound(f"There is no run {self.id}.")
        return self.bare_request if self.is_partly_hidden else shown

    @property
    def answers(self) -> list[dict[str, str]]:
        return db.session.scalar(select(RunDetails.answers).filter_by(run_id=self.id)) or []

    @property
    def bare_request(self) -> dict[str, Any]:
        """Without the answers, which may be meant for a hidden step."""
        return {"template": self.template}


class Step(Model):
    """One step of a pipeline's run."""

    __tablename__ = "steps"

    pipeline_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]
    template: Mapped[str | None]
    inventory: Mapped[str | None]
    needs: Mapped[list[str]] = mapped_column(JSON)
    when: Mapped[str]
    approval: Mapped[bool]
    """Whether, as things stood at the launch, it will wait for a second person."""
    needs_only: Mapped[bool] = mapped_column(default=False, server_default="0")
    edges: Mapped[dict[str, Any] | None]
    any_edge: Mapped[bool] = mapped_column(default=False, server_default="0")
    group_of: Mapped[list[str] | None]
    environment: Mapped[str | None]
    place: Mapped[str] = mapped_column(server_default="/")
    """`ENVIRONMENT/INVENTORY`. It ends in `/` if the step has no inventory."""

    status: Mapped[StepStatus] = mapped_column(default=StepStatus.PENDING)
    message: Mapped[str | None]
    run_id: Mapped[int | None] = mapped_column(index=True)
    is_trial: Mapped[bool] = mapped_column(default=False)
    """Whether its run is a dry run that goes first, whose apply will take its place."""
    has_run: Mapped[bool] = mapped_column(default=False)
    """Once it has ended: whether it may have touched its hosts."""
    had_no_hosts: Mapped[bool] = mapped_column(default=False, server_default="0")
    """Whether it was skipped because its `limit_from` was empty."""
    is_kept: Mapped[bool] = mapped_column(default=False)
    """Whether it succeeded in the earlier pipeline from which this one goes on."""
    outputs: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)
    outputs_left_out: Mapped[list[str]] = mapped_column(JSON, default=list)
    secret_outputs: Mapped[dict[str, Any] | None] = mapped_column(Sealed, deferred=True)
    """The true values of the outputs that are masked."""

    announced: Mapped[StepStatus] = mapped_column(default=StepStatus.PENDING)
    """Its status in the pipeline's last event about it."""
    logged_run_id: Mapped[int | None]
    logged_seq: Mapped[int] = mapped_column(default=0)
    """How far the pipeline's log has got in this step's."""
    is_logged: Mapped[bool] = mapped_column(default=False)


def _is_in(runs: Any, environments: list[str]) -> sa.ColumnElement[bool]:
    steps = Step.__table__.alias()
    by_a_step = sa.exists().where(
        steps.c.pipeline_id == runs.id, is_in_one_of(steps.c, environments)
    )
    return sa.case(
        (runs.kind == Kind.PIPELINE, by_a_step.correlate_except(steps)),
        else_=is_in_one_of(runs, environments),
    )


restrict(Run, _is_in)
restrict(Step, is_in_one_of)


class RunDetails(Model):
    """What may be large. The run's own row is listed, and rewritten with every batch of events."""

    __tablename__ = "run_details"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    recap: Mapped[dict[str, Any]] = mapped_column(default=dict)
    request: Mapped[dict[str, Any]]
    """With its secrets masked."""
    outputs: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    host_outputs: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    outputs_left_out: Mapped[list[str]] = mapped_column(JSON, server_default="[]")
    answers: Mapped[list[dict[str, str]]] = mapped_column(JSON, server_default="[]")
    """Each prompt's `question` and `answer`, masked."""
    files_left_out: Mapped[list[str]] = mapped_column(JSON, server_default="[]")


class RunSecrets(Model):
    """What is encrypted."""

    __tablename__ = "run_secrets"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    request: Mapped[dict[str, Any]] = mapped_column(Sealed, deferred=True)
    job: Mapped[str | None] = mapped_column(Sealed, deferred=True)
    """Fixed at launch, and dropped once neither the run nor its async jobs need it."""
    answer: Mapped[dict[str, Any] | None] = mapped_column(Sealed, deferred=True)
    """An answer to the prompt, until the engine has passed it on."""
    prompts: Mapped[dict[str, Any] | None] = mapped_column(Sealed, deferred=True)
    """A dry run's `answers`, for its apply."""
    outputs: Mapped[dict[str, Any] | None] = mapped_column(Sealed, deferred=True)
    """For a step's run, the true values of its masked outputs, until its step has taken them."""


class EventChunk(Model):
    """Consecutive lines of a run's event file, compressed together."""

    __tablename__ = "event_chunks"
    __table_args__ = (Index(None, "run_id", "last_seq", unique=True),)

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(of_run())
    first_seq: Mapped[int]
    last_seq: Mapped[int]
    data: Mapped[bytes]


class Result(Model):
    """What results are filtered by. The body is stored once, in event number `seq`."""

    __tablename__ = "results"
    __table_args__ = (Index(None, "run_id", "seq", unique=True), Index(None, "host"))

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(of_run())
    seq: Mapped[int]
    host: Mapped[str]
    task: Mapped[str]
    status: Mapped[ResultStatus]
    duration: Mapped[float]


class RunHost(Model):
    """A host that a run targets, whether or not the run got as far as it."""

    __tablename__ = "run_hosts"
    __table_args__ = (
        Index(None, "host", "run_id"),
        Index(None, "scope", "host"),
        {"sqlite_with_rowid": False},
    )

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    host: Mapped[str] = mapped_column(primary_key=True)
    finished: Mapped[bool] = mapped_column(default=False)
    """Whether it came to the end of its last play."""
    scope: Mapped[str] = mapped_column(server_default=OUTSIDE)
    """The run's, so that one environment's hosts are found without passing the others'."""

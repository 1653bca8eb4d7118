"""Accepting a run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from webapp.accounts import audit
from webapp.job_templates.models import TemplateLaunch
from webapp.job_templates.pinning import Pins, pinned
from webapp.job_templates.rules import Carried, Filled, fill_in, require_launch
from webapp.named.shelf import set_uses
from webapp.notifications.outbox import announce
from webapp.problems import Invalid, TooBusy
from webapp.reading import secrets
from webapp.rundir.masking import Masker
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.models import Run, RunSecrets, Trigger
from webapp.runs.plan import Plan, plan_run
from webapp.runs.playbook import name_of_plays
from webapp.runs.request import RunRequest, map_request, words
from webapp.settings import settings
from webapp.storage.database import db
from webapp.web.permissions import Actor

_LONGEST_NAME = 120
_FREE_TEXT = ("name", "args", "tasks", "plays", "extra_vars")
_UNLIKELY_BY_CHANCE = 8


@dataclass(frozen=True)
class Origin:
    """Who starts a run, and how."""

    by: Actor
    trigger: Trigger
    idempotency_key: str | None = None
    rerun_of: int | None = None
    uploaded_file: str | None = None
    name: str | None = None
    """For a run whose request gives none."""
    on_stored: Callable[[Run], None] = lambda _run: None
    """Called in the transaction that stores the run, for what must stand or fall with it."""


def launch(request: RunRequest, origin: Origin, carried: Carried | None = None) -> Run:
    """Queue a run, or return the one that the same idempotency key started."""
    require_launch(request.template, origin.by)
    if earlier := _repeated(request, origin):
        return earlier
    if not request.template:
        return enqueue(request, request, plan_run(request), origin)
    filled = fill_in(request, carried, origin.name)
    if not filled.template.approval:
        return _enqueue_filled(request, filled, Pins(filled.commit), origin)
    _check_room()
    with pinned(filled.plan.job, filled.commit) as pins:
        return _enqueue_filled(request, filled, pins, origin)


def enqueue(asked: RunRequest, whole: RunRequest, plan: Plan, origin: Origin, **state: Any) -> Run:
    """Store a planned run. `whole` is `asked` with its template, if any, filled in."""
    _check_room()
    # For a secret that was also typed elsewhere. A short one may only be a word by chance.
    masker = Masker(each for each in plan.job.secrets if len(each) >= _UNLIKELY_BY_CHANCE)
    run = Run(
        name=masker.text(_name(whole, plan, origin)),
        kind=whole.kind,
        user=origin.by.name,
        trigger=origin.trigger,
        template=asked.template,
        project=plan.project,
        playbook=whole.playbook,
        queue=plan.job.queue or whole.queue,
        rerun_of=origin.rerun_of,
        request=_shown(whole, masker),
        idempotency_key=origin.idempotency_key,
        exclusive=whole.exclusive,
        **state,
    )
    db.session.add(run)
    try:
        db.session.flush()
    except sa.exc.IntegrityError:
        db.session.rollback()
        if earlier := _repeated(asked, origin):
            return earlier
        raise
    db.session.add(RunSecrets(run_id=run.id, request=asked.as_given(), job=plan.job.to_json()))
    if plan.uses:
        set_uses(f"runs/{run.id}", plan.uses)
    details = {"name": run.name, "template": run.template, "rerun_of": run.rerun_of}
    audit.record(origin.by, audit.Action.LAUNCH, f"runs/{run.id}", **details)
    origin.on_stored(run)
    db.session.commit()
    settings().paths.wake_engine()
    return run


def stored_request(run: Run) -> dict[str, Any]:
    """What was asked for, secrets and all."""
    mine = sa.select(RunSecrets.request).where(RunSecrets.run_id == run.id)
    return db.session.execute(mine).scalar_one()


def _enqueue_filled(asked: RunRequest, filled: Filled, pins: Pins, origin: Origin) -> Run:
    waits = filled.template.approval

    def note(run: Run) -> None:
        template = filled.template.as_given() | {"webhook": None}
        db.session.add(
            TemplateLaunch(run_id=run.id, template=template, folder_copy=pins.folder_copy)
        )
        if waits:
            announce(run)
        origin.on_stored(run)

    state = {"status": Status.WAITING, "reason": Reason.APPROVAL} if waits else {}
    noting = replace(origin, on_stored=note)
    return enqueue(asked, filled.whole, filled.plan, noting, commit=pins.commit, **state)


def _repeated(request: RunRequest, origin: Origin) -> Run | None:
    if origin.idempotency_key is None:
        return None
    same_key = sa.select(Run).filter_by(user=origin.by.name, idempotency_key=origin.idempotency_key)
    run = db.session.scalar(same_key)
    if run and (stored_request(run), run.rerun_of) != (request.as_given(), origin.rerun_of):
        message = f"This key started run {run.id} with a different request. Use a new key."
        raise Invalid("Idempotency-Key", message)
    return run


def _check_room() -> None:
    limit = settings().max_queue
    unstarted = (Run.status.in_([Status.QUEUED, Status.WAITING]), Run.started_at.is_(None))
    queued = db.session.scalar(sa.select(sa.func.count()).where(*unstarted))
    if (queued or 0) >= limit:
        raise TooBusy(f"{limit} runs are queued already (PLAYDECK_MAX_QUEUE). Try again later.")


def _shown(request: RunRequest, masker: Masker) -> dict[str, Any]:
    shown = secrets.hide(map_request, request.as_given())
    return shown | {name: masker.value(shown[name]) for name in shown.keys() & _FREE_TEXT}


def _name(request: RunRequest, plan: Plan, origin: Origin) -> str:
    if given := request.name or origin.name:
        return given
    hosts = ",".join(words(request.hosts))
    if request.module:
        name = f"{request.module} on {hosts}"
    elif request.plays is None:
        name = request.playbook or f"tasks on {hosts}"
    else:
        name = origin.uploaded_file or name_of_plays(request.plays)
        # Like a task's name, a play's is text in which a secret is masked.
        name = Masker(plan.job.secrets).text(name)
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"

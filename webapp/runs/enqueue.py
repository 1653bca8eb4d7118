"""Storing a planned run in the queue."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from playdeck.formats.vaulted import is_vaulted
from webapp.common.masker import Masker
from webapp.common.masking import Reach, reach_of
from webapp.core import audit
from webapp.core.named.uses import set_uses
from webapp.core.problems import Invalid, TooBusy
from webapp.core.reading import secrets
from webapp.core.reading.fields import words
from webapp.core.settings import settings
from webapp.core.sizes import size_of
from webapp.core.storage.database import db, lock_for_writing
from webapp.core.storage.encryption import seal
from webapp.core.storage.off_loop import grows_with_input
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.permissions import Actor
from webapp.rundir.job import Job
from webapp.rundir.vocabulary import Status
from webapp.runs import signals
from webapp.runs.find import get_run
from webapp.runs.models import Run, RunDetails, RunSecrets, Trigger
from webapp.runs.plan import Plan
from webapp.runs.playbook import name_of_plays
from webapp.runs.request import RunRequest, map_request
from webapp.runs.stray_masks import FREE_TEXT
from webapp.runs.trees.storing import sealed_parts, store_tree

_LONGEST_NAME = 120
_UNLIKELY_BY_CHANCE = 8


@dataclass(frozen=True)
class Origin:
    """Who starts a run, and how."""

    by: Actor
    trigger: Trigger
    idempotency_key: str | None = None
    rerun_of: int | None = None
    applies: int | None = None
    parent: int | None = None
    uploaded_file: str | None = None
    name: str | None = None
    """For a run whose request gives none."""
    on_stored: Callable[[Run], None] = lambda _run: None
    """Called in the transaction that stores the run, for what must stand or fall with it."""


def enqueue(asked: RunRequest, whole: RunRequest, plan: Plan, origin: Origin, **state: Any) -> Run:
    """Store a planned run. `whole` is `asked` with its template's `run`, if any, filled in."""
    check_queue_room()  # Early too, to spare a full server the work.
    name, shown, size, sealed = _prepare(asked, whole, plan.job, origin)
    parts = sealed_parts(whole.tree)
    lock_for_writing()
    if earlier := repeated_run(asked, origin):
        db.session.commit()
        return earlier
    check_queue_room()
    run = Run(
        name=name,
        kind=whole.kind,
        user=origin.by.name,
        trigger=origin.trigger,
        template=asked.template,
        project=plan.project,
        playbook=whole.playbook,
        queue=plan.job.queue or whole.queue,
        rerun_of=origin.rerun_of,
        is_check=whole.check,
        request_size=size,
        applies=origin.applies,
        parent=origin.parent,
        not_before=whole.not_before,
        idempotency_key=origin.idempotency_key,
        exclusive=whole.exclusive,
        **state,
    )
    db.session.add(run)
    db.session.flush()
    if whole.tree:
        store_tree(run.id, whole.tree, parts)
        # So the shown request can be sent again. A digest could give a weak password away.
        shown["tree"] = run.id
    db.session.execute(sa.insert(RunDetails), {"run_id": run.id, "request": shown})
    db.session.execute(sa.insert(RunSecrets), {"run_id": run.id, **sealed})
    if plan.uses:
        set_uses(f"runs/{run.id}", plan.uses)
    details = {"name": run.name, "template": run.template, "rerun_of": run.rerun_of}
    details |= {"environment": run.environment, "applies": run.applies, "parent": run.parent}
    details |= {"tree": True} if whole.tree else {}
    audit.record(origin.by, audit.Action.LAUNCH, f"runs/{run.id}", None, **details)
    origin.on_stored(run)
    with seeing_everything():
        signals.run_accepted.send(run)
    db.session.commit()
    settings().paths.wake_engine()
    return run


def stored_request(run: Run) -> dict[str, Any]:
    """What was asked for, secrets and all."""
    mine = sa.select(RunSecrets.request).where(RunSecrets.run_id == run.id)
    return db.session.execute(mine).scalar_one()


def repeated_run(request: RunRequest, origin: Origin) -> Run | None:
    if origin.idempotency_key is None:
        return None
    same_key = sa.select(Run.id).filter_by(
        user=origin.by.name, idempotency_key=origin.idempotency_key
    )
    with seeing_everything():
        run_id = db.session.scalar(same_key)
    run = get_run(run_id) if run_id else None
    asked = (request.as_given(), origin.rerun_of, origin.applies)
    if run and (stored_request(run), run.rerun_of, run.applies) != asked:
        message = f"This key started run {run.id} with a different request. Use a new key."
        raise Invalid("Idempotency-Key", message)
    return run


def check_queue_room() -> None:
    limit = settings().max_queue
    unstarted = (Run.status.in_([Status.QUEUED, Status.WAITING]), Run.started_at.is_(None))
    with seeing_everything():
        queued = db.session.scalar(sa.select(sa.func.count()).where(*unstarted))
    if (queued or 0) >= limit:
        raise TooBusy(f"{limit} runs are queued already (PLAYDECK_MAX_QUEUE). Try again later.")


@grows_with_input
def _prepare(
    asked: RunRequest, whole: RunRequest, job: Job, origin: Origin
) -> tuple[str, dict[str, Any], int, dict[str, bytes]]:
    """The run's name, its request as it is shown, the size of that, and its secrets."""
    # A secret may also stand in the name or a plain field. A short one may be there by chance.
    masker = Masker(
        each
        for each in job.secrets
        if len(each) >= _UNLIKELY_BY_CHANCE or reach_of(each) is Reach.ANYWHERE
    )
    sealed: dict[str, bytes] = {"request": seal(asked.as_given()), "job": seal(job.to_json())}
    shown = _shown(whole, masker)
    size = size_of(shown) + size_of(whole.tree and whole.tree.about)
    return _name(whole, shown, origin, masker), shown, size, sealed


def _shown(request: RunRequest, masker: Masker) -> dict[str, Any]:
    shown = secrets.hide(map_request, request.as_given())
    shown.pop("tree_base", None)  # The run's `tree` has it.
    return shown | {name: masker.value(shown[name]) for name in shown.keys() & {"name", *FREE_TEXT}}


def _name(request: RunRequest, shown: dict[str, Any], origin: Origin, masker: Masker) -> str:
    if given := request.name or origin.name:
        return masker.text(given)
    hosts = ",".join(words(request.hosts))
    if request.module:
        name = f"{request.module} on {hosts}{_in_brief(shown.get('args'))}"
    elif request.plays is None:
        name = request.playbook or f"tasks on {hosts}{_in_brief(shown['tasks'])}"
    else:
        name = origin.uploaded_file or name_of_plays(request.plays)
    name = " ".join(masker.text(name).split())
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _in_brief(code: Any) -> str:
    """It tells one command from another, in a list and in trends."""
    if isinstance(code, dict):
        code = " ".join(f"{name}={value}" for name, value in code.items())
    elif isinstance(code, list):
        code = ", ".join(str(task.get("name") or next(iter(task), "")) for task in code[:20])
    return f": {code[:1000]}" if code and not is_vaulted(code) else ""

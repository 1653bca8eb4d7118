"""Launching a run request, with or without a template."""

from contextlib import nullcontext
from dataclasses import replace
from secrets import token_hex
from typing import Any

import sqlalchemy as sa

from webapp.automation.launch.gate import as_launched, goes_first, needs_approval
from webapp.automation.launch.gate_facts import CurrentFacts
from webapp.automation.launch.models import DryRunBasis
from webapp.automation.launch.pipeline import PipelineLaunch
from webapp.automation.launch.plan import BasedOn, Launch, plan, with_tree
from webapp.automation.launch.reviewed_code import (
    OLDER_TEMPLATE,
    OTHER_REF,
    has_own_ref,
    why_unvetted,
)
from webapp.automation.launch.snapshot import (
    FINGERPRINT_KEY,
    PinnedFiles,
    fingerprint,
    fingerprint_of,
    fingerprints_of,
    pinned,
)
from webapp.automation.launch.store import admit, store
from webapp.automation.templates.models import TemplateLaunch
from webapp.automation.templates.rights import require_launch
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.store import templates
from webapp.core import audit
from webapp.core.named.placement import ENVIRONMENTS, environment_of
from webapp.core.problems import Conflict, Problem
from webapp.core.storage.database import db
from webapp.core.storage.encryption import seal
from webapp.core.storage.off_loop import grows_with_input
from webapp.runs.enqueue import Origin, check_queue_room, repeated_run
from webapp.runs.models import Run
from webapp.runs.request import RunRequest

# The time is for the apply. The dry run is to be read before that.
AS_DRY_RUN = {"check": True, "diff": True, "not_before": None}
_MOST_PLANS = 5


class Replan(Conflict):
    """What the plan was made from has been saved again since."""


def launch(request: RunRequest, origin: Origin, based_on: BasedOn | None = None) -> Run:
    """Queue a run, or return the one that the same idempotency key started."""
    require_launch(request.template, origin.by)
    request, based_on = with_tree(request, origin.by), based_on or BasedOn()
    if earlier := repeated_run(request, origin):
        return earlier
    saved = templates.find(request.template) if request.template and not based_on.template else None
    if saved and saved.is_pipeline:
        if origin.parent or origin.applies:
            raise Conflict(f"The template {saved.name} has become a pipeline.")
        return PipelineLaunch(saved, request, origin, based_on).store()
    if based_on.goes_on_from:
        raise Conflict(f"There is no pipeline named {request.template} any more.")
    plans = 0
    while True:
        try:
            return _launch(request, origin, based_on)
        except Problem as problem:
            db.session.rollback()
            if not isinstance(problem, Replan) or (plans := plans + 1) == _MOST_PLANS:
                raise


def _launch(request: RunRequest, origin: Origin, based_on: BasedOn) -> Run:
    last_entry, facts = audit.newest_entry(), CurrentFacts()
    planned = plan(request, origin, based_on)
    if (terms := as_launched(planned.terms, facts)) is not planned.terms:
        planned = replace(plan(request, origin, replace(based_on, forced=AS_DRY_RUN)), terms=terms)
    admit(terms, origin, based_on)
    job, things = planned.plan.job, [*planned.plan.uses]
    job.seals_outputs = bool(origin.parent)
    rows: dict[type[Any], dict[str, Any]] = {}
    used = {}
    source = job.project
    is_own_ref = not (source and (source.tree or source.ref != source.own_ref))
    if planned.template:
        things.append(path := templates.path(str(request.template)))
        if based_on.template:
            used[path] = fingerprint_of(based_on.template.as_given())
        is_saved = not used or used[path] == fingerprint(path)
        is_own_ref = _vet(planned, goes_first(terms, facts), is_saved)
        rows[TemplateLaunch] = {"template": _sealed(planned.template), "is_own_ref": is_own_ref}
    if terms.is_check:
        job.basis, job.fingerprint_key = {}, token_hex()
        used[FINGERPRINT_KEY] = job.fingerprint_key
        rows[DryRunBasis] = {"things": fingerprints_of(things, job) | used}

    def add_rows(run: Run) -> None:
        watched = [f"{ENVIRONMENTS}/{planned.environment}"] if planned.environment else []
        watched += things if terms.is_check or origin.applies else []
        has_moved = environment_of(planned.plan.uses) != terms.environment
        if has_moved or (watched and audit.was_saved_since(last_entry, watched)):
            raise Replan("What this run uses is being changed just now. Try again.")
        for model, row in rows.items():
            db.session.execute(sa.insert(model), row | {"run_id": run.id})

    if waits := needs_approval(planned.terms, facts):
        check_queue_room()
    archive = "".join(planned.whole.tree.parts) if waits and planned.whole.tree else ""
    is_fixed = based_on.commits is not None
    with (
        pinned(job, is_fixed, archive)
        if waits
        else nullcontext(PinnedFiles(planned.commit)) as pins
    ):
        state = pins._asdict() | {"is_other_code": not is_own_ref and _may_be_other(planned)}
        if planned.template and planned.template.inventories:
            state["chosen_inventory"] = planned.whole.inventory
        return store(planned, origin, based_on, waits, add_rows, **state)


def _may_be_other(planned: Launch) -> bool:
    """Only for a dry run has the repository been asked whose a pinned commit is."""
    if applied := db.session.get(Run, planned.terms.applies or 0):
        return applied.is_other_code
    return bool(planned.terms.is_check or planned.asked.ref or planned.whole.tree)


def _vet(planned: Launch, goes_first: bool, is_saved: bool) -> bool:
    """Note why a first dry run must be approved. Return whether it has the template's own code."""
    name, is_let_out = str(planned.asked.template), not planned.whole.sandbox
    is_own_ref = has_own_ref(planned, goes_first or is_let_out or planned.terms.is_check)
    if is_let_out and not is_own_ref:
        raise Conflict(f"{name} has `sandbox: false`, so it runs only commits of its own ref.")
    if goes_first:
        cause = OTHER_REF if not is_own_ref else None if is_saved else OLDER_TEMPLATE
        if cause := cause or why_unvetted(name, str(planned.environment), planned.plan.uses):
            note = f"This dry run needs approval too, because {cause}."
            planned.terms = replace(planned.terms, is_vetted=False, note=note)
    return is_own_ref and is_saved


@grows_with_input
def _sealed(template: TemplateIn) -> bytes:
    return seal(template.as_given() | {"webhook": None})

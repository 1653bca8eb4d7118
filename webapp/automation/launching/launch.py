"""Launching a run request, with or without a template, under its environment's rules."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from webapp.automation.launching.fingerprints import fingerprints_of
from webapp.automation.launching.models import DryRunBasis
from webapp.automation.launching.pinning import PinnedFiles, pinned
from webapp.automation.launching.pipeline_launch import launch_pipeline
from webapp.automation.launching.rules import (
    InheritedInput,
    PlannedLaunch,
    first_status,
    plan_launch,
    with_tree,
)
from webapp.automation.launching.vetting import OTHER_REF, has_own_ref, why_unvetted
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
from webapp.runs.enqueue import Origin, check_queue_room, enqueue, repeated_run
from webapp.runs.models import Run
from webapp.runs.request import RunRequest

_MOST_PLANS = 5


class _Outdated(Conflict):
    """What the plan was made from has been saved again since."""


def launch(
    request: RunRequest,
    origin: Origin,
    inherited: InheritedInput | None = None,
    adjust: Callable[[PlannedLaunch], None] = lambda _planned: None,
) -> Run:
    """Queue a run, or return the one that the same idempotency key started.

    `adjust` may change the plan, or refuse it.
    """
    require_launch(request.template, origin.by)
    request = with_tree(request, origin.by)
    if earlier := repeated_run(request, origin):
        return earlier
    inherited = inherited or InheritedInput()
    if request.template and (saved := templates.find(request.template)) and saved.is_pipeline:
        if origin.parent or origin.applies:
            raise Conflict(f"The template {saved.name} has become a pipeline.")
        return launch_pipeline(saved, request, origin, inherited)
    if inherited.goes_on_from:
        raise Conflict(f"There is no pipeline named {request.template} any more.")
    plans = 0
    while True:
        try:
            return _Launch(request, origin, inherited).enqueue(adjust)
        except Problem as problem:
            db.session.rollback()
            if not isinstance(problem, _Outdated) or (plans := plans + 1) == _MOST_PLANS:
                raise


class _Launch:
    def __init__(self, request: RunRequest, origin: Origin, inherited: InheritedInput) -> None:
        self._request, self._origin = request, origin
        self._last_entry = audit.newest_entry()
        planned = plan_launch(request, origin.by, inherited, origin.name)
        self._goes_first = bool(
            planned.rules.dry_run_first and planned.template and not origin.applies
        )
        self._applies_itself = self._goes_first and not planned.whole.check
        if self._applies_itself:
            # The time is for the apply. The dry run is to be read before that.
            as_dry_run = replace(
                inherited, forced={"check": True, "diff": True, "not_before": None}
            )
            planned = plan_launch(request, origin.by, as_dry_run, origin.name)
        self._planned = planned
        self._things = [*planned.plan.uses]
        if request.template:
            self._things.append(templates.path(request.template))

    def enqueue(self, adjust: Callable[[PlannedLaunch], None]) -> Run:
        planned, job = self._planned, self._planned.plan.job
        if self._origin.parent:
            job.seals_outputs = True
        else:  # A step's pipeline was accepted before the freeze, so the step waits it out.
            planned.refuse_if_frozen()
        adjust(planned)
        rows: dict[type[Any], dict[str, Any]] = {}
        unvetted = None
        if planned.template:
            is_own_ref, unvetted = self._vet()
            rows[TemplateLaunch] = {"template": _sealed(planned.template), "is_own_ref": is_own_ref}
        if planned.whole.check:
            job.basis = {}
            rows[DryRunBasis] = {"things": fingerprints_of(self._things, job)}

        def note(run: Run) -> None:
            self._check_still_true()
            for model, row in rows.items():
                db.session.execute(sa.insert(model), row | {"run_id": run.id})
            self._origin.on_stored(run)

        if waits := planned.needs_approval and bool(unvetted or not self._goes_first):
            check_queue_room()
        is_fixed = bool(self._origin.applies or self._origin.parent)
        archive = "".join(planned.whole.tree.parts) if waits and planned.whole.tree else ""
        unpinned = nullcontext(PinnedFiles(planned.commit))
        with pinned(job, is_fixed, archive) if waits else unpinned as pins:
            noting = replace(self._origin, on_stored=note)
            state = self._first_state(waits) | pins._asdict()
            if unvetted:
                state["message"] = f"This dry run needs approval too, because {unvetted}."
            return enqueue(self._request, planned.whole, planned.plan, noting, **state)

    def _vet(self) -> tuple[bool, str | None]:
        """Whether it has the template's own ref, and why a first dry run must be approved."""
        planned, name = self._planned, str(self._request.template)
        is_let_out = not planned.whole.sandbox
        is_own_ref = has_own_ref(planned, self._request.ref, self._goes_first or is_let_out)
        if is_let_out and not is_own_ref:
            raise Conflict(f"{name} has `sandbox: false`, so it runs only commits of its own ref.")
        if not self._goes_first:
            return is_own_ref, None
        if not is_own_ref:
            return False, OTHER_REF
        return True, why_unvetted(name, str(planned.environment), planned.plan.uses)

    def _first_state(self, waits: bool) -> dict[str, Any]:
        planned = self._planned
        state: dict[str, Any] = {
            "environment": planned.environment,
            "apply_pending": self._applies_itself,
        }
        if planned.template and planned.template.inventories:
            state["chosen_inventory"] = planned.whole.inventory
        return state | first_status(planned.whole, waits)

    def _check_still_true(self) -> None:
        """Under the write lock, so that no launch slips past a new rule."""
        planned = self._planned
        watched = [f"{ENVIRONMENTS}/{planned.environment}"] if planned.environment else []
        if planned.whole.check or self._origin.applies:
            watched += self._things
        has_moved = (environment_of(planned.plan.uses) or None) != planned.environment
        if has_moved or (watched and audit.was_saved_since(self._last_entry, watched)):
            raise _Outdated("What this run uses is being changed just now. Try again.")


@grows_with_input
def _sealed(template: TemplateIn) -> bytes:
    return seal(template.as_given() | {"webhook": None})

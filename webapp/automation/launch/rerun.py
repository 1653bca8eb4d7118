"""Running a past request again."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field

from webapp.automation.launch.create import launch
from webapp.automation.launch.gate import needs_approval
from webapp.automation.launch.gate_facts import CurrentFacts
from webapp.automation.launch.hosts import hosts_of, some, template_at_launch
from webapp.automation.launch.pipeline import PipelineLaunch
from webapp.automation.launch.pipeline_plan import PipelinePlan
from webapp.automation.launch.plan import BasedOn, Launch, plan, with_tree
from webapp.automation.launch.rollbacks import before, steps_by_name
from webapp.automation.launch.snapshot import pin_of, sources_of
from webapp.automation.templates.store import templates
from webapp.core.problems import Conflict, Invalid
from webapp.core.reading.fields import Line, Schema, validate, words
from webapp.core.storage.database import changed_rows, db
from webapp.core.storage.sight import seeing_everything
from webapp.resources.credentials.schema import Word
from webapp.rundir.vocabulary import Status
from webapp.runs.control import require_control
from webapp.runs.enqueue import Origin, repeated_run, stored_request
from webapp.runs.models import Kind, Run
from webapp.runs.preview import preview_job
from webapp.runs.request import Patterns, RunRequest, Verbosity, exactly
from webapp.runs.retry import handlers_due, hosts_to_retry, left_behind, local_helpers

_INVENTORY_FIELDS = ("inventory", "inventory_text", "inventory_paths", "directory")


class RerunIn(Schema):
    only: Literal["failed"] | None = Field(
        None,
        description="Only the hosts that failed, were unreachable or did not finish. "
        "A pipeline goes on from the steps that did not succeed.",
    )
    ref: Word | None = None
    limit: Patterns | None = None
    check: bool | None = None
    verbosity: Verbosity | None = None
    start_at_task: Line | None = None
    other_hosts: bool = Field(False, description="Let it reach hosts that the first run did not.")


class OtherHosts(Conflict):
    def __init__(self, changes: list[str]) -> None:
        super().__init__(f"{' '.join(changes)} To run it there, add `other_hosts: true`.")
        self.changes = changes


def rerun(run: Run, changes: RerunIn, origin: Origin, accepted: list[str] | None = None) -> Run:
    """`accepted` are the `changes` of an `OtherHosts` that the reader has agreed to."""
    require_control(run, origin.by)
    if run.kind is Kind.APPROVAL:
        raise Conflict(f"Run {run.id} only waited for approval. Rerun its pipeline, {run.parent}.")
    asked = stored_request(run)
    asked |= changes.model_dump(exclude={"only", "other_hosts"}, exclude_none=True)
    asked.pop("not_before", None)
    origin = replace(origin, rerun_of=run.id, name=run.name)
    if run.kind is Kind.PIPELINE:
        based_on = _of_pipeline(run, changes)
        origin = replace(origin, on_stored=lambda new: _link(run, new)) if changes.only else origin
    else:
        commit = None if changes.ref else run.commit
        based_on = based_on_run(run, asked, commit, changes.limit is None)
        if changes.only and changes.limit:
            raise Invalid("limit", "Give `only` or `limit`, not both.")
        if changes.only:
            asked["limit"], based_on = to_what_is_left(run, based_on)
    request = with_tree(validate(RunRequest, asked), origin.by)
    if not (changes.other_hosts or repeated_run(request, origin)):
        found = list(_other_targets(run, request, origin, based_on, changes))
        if found and found != accepted:
            raise OtherHosts(found)
    return launch(request, origin, based_on)


def based_on_run(run: Run, asked: dict[str, Any], commit: str | None, limit: bool) -> BasedOn:
    """What a new run takes from this one. With no template, that goes into `asked`."""
    job = {"handlers_due": handlers_due(run)}
    if run.template:
        # Apart from the request, so that the template's rules judge only what a person chose.
        return BasedOn(
            project=run.project,
            commit=commit,
            limit=limit,
            job=job,
            secret_answers=run.request.get("secret_vars", {}),
            terms={"approval": _comes_of_an_approval_step(run)},
        )
    if commit:
        asked["ref"] = commit
    if "tree" in asked:
        asked["tree"] = run.id
        asked.pop("tree_base", None)
    return BasedOn(job=job)


def to_what_is_left(run: Run, based_on: BasedOn) -> tuple[list[str], BasedOn]:
    failed, stopped = hosts_to_retry(run)
    helpers = local_helpers(run) - failed - stopped
    why = {
        "No task failed there, but the run did not finish": stopped,
        "The others may depend on its plays": helpers,
    }
    notes = [f"This also runs on {some(hosts)}. {text}." for text, hosts in why.items() if hosts]
    hosts = sorted(failed | stopped | helpers)
    job = {**based_on.job, "left_behind": left_behind(run, hosts)}
    return list(map(exactly, hosts)), replace(based_on, job=job, notes=notes)


def _comes_of_an_approval_step(run: Run | None) -> bool:
    """A rerun of such a step needs approval too, or it would get around a rejection."""
    while run and not run.parent:
        run = db.session.get(Run, run.rerun_of or run.applies or 0)
    if run is None:
        return False
    with seeing_everything():
        steps = steps_by_name(run.parent or 0)
    own = [each for each in steps.values() if each.run_id == run.id]
    awaited = [each for step in own for each in before(step, steps) if not each.template]
    waited = any(each.approval for each in (*own, *awaited))
    return waited or bool(db.session.get_one(Run, run.parent).decisions)


def _of_pipeline(run: Run, changes: RerunIn) -> BasedOn:
    fixed = PipelinePlan.of(run.id)
    based_on = BasedOn(
        secret_answers=fixed.answers.secret, commits={} if changes.ref else fixed.commits
    )
    if not changes.only:
        return based_on
    for name in changes.as_given().keys() - {"only", "verbosity", "other_hosts"}:
        raise Invalid(name, "A pipeline goes on as it began. Leave this out, or run all of it.")
    if not run.status.ended or run.status is Status.SUCCESSFUL:
        raise Conflict(f"Run {run.id} is {run.status}, so it has no step to go on from.")
    return replace(based_on, goes_on_from=run.id, branches=fixed.branches)


def _link(earlier: Run, run: Run) -> None:
    first_time = sa.update(Run).filter_by(id=earlier.id, continued_in=None)
    if not changed_rows(first_time.values(continued_in=run.id)):
        later = db.session.scalar(sa.select(Run.continued_in).filter_by(id=earlier.id))
        raise Conflict(
            f"Run {earlier.id} was continued already, in run {later}. "
            "Go on from that one, or run the whole pipeline again."
        )


def _other_targets(
    run: Run, request: RunRequest, origin: Origin, based_on: BasedOn, changes: RerunIn
) -> Iterator[str]:
    saved = templates.find(run.template) if run.template else None
    if not (saved and saved.is_pipeline):
        planned = plan(request, origin, replace(based_on, commits=None))
        if run.kind is Kind.PIPELINE:
            yield "The template is no longer a pipeline."
        else:
            yield from _differences(run, planned, changes)
        return
    earlier = steps_by_name(run.id)
    for name, planned in PipelineLaunch(saved, request, origin, based_on).steps.items():
        if not (was := earlier.get(name)):
            yield f"The step {name} is new."
            continue
        of = f" of the step {name}"
        yield from _changed(f"template{of}", was.template, planned.asked.template)
        if ran := db.session.get(Run, was.run_id or 0):
            for source in sources_of(planned.plan.job):
                source.ref = (based_on.commits or {}).get(pin_of(source), source.ref)
            yield from _differences(ran, planned, changes, of)
        else:
            yield from _changed(f"inventory{of}", was.inventory, planned.asked.inventory)
            yield from _changed(f"environment{of}", was.environment, planned.environment)


def _differences(run: Run, planned: Launch, changes: RerunIn, of: str = "") -> Iterator[str]:
    was, now = run.request, planned.whole.as_given()
    yield from _changed(f"environment{of}", run.environment, planned.environment)
    yield from (renamed := _changed(f"inventory{of}", *map(_inventory_in, (was, now))))
    if changes.limit or renamed:
        return
    old, new = template_at_launch(run), planned.template.as_given() if planned.template else {}
    is_edited = any(old.get(name) != new.get(name) for name in ("run", "survey"))
    if not (is_edited or planned.plan.uses or planned.plan.job.project):
        return
    had = set(hosts_of(run.id))
    # A run that has had hosts has loaded its code before. Another ref's is yet to be approved.
    if had and not (changes.ref and needs_approval(planned.terms, CurrentFacts())):
        try:
            if more := preview_job(planned.plan.job).hosts.keys() - had:
                yield f"The run{of} now reaches hosts that it did not: {some(more)}."
            return
        except Invalid:
            if is_edited:
                yield f"The template{of} has been edited, and its hosts cannot be listed."
    elif is_edited:
        for name, label in (("hosts", "host pattern"), ("limit", "limit")):
            texts = (",".join(words(each["run"].get(name))) for each in (old, new))
            yield from _changed(label + of, *texts)
        if any(old["run"].get(name) != new["run"].get(name) for name in _INVENTORY_FIELDS):
            yield f"The inventory in the template{of} has been edited."


def _inventory_in(request: dict[str, Any]) -> str | None:
    return name if isinstance(name := request.get("inventory"), str) else None


def _changed(what: str, before: object, after: object) -> list[str]:
    sentence = f"The {what} was {before or 'none'}, and is now {after or 'none'}."
    return [sentence] if before != after else []

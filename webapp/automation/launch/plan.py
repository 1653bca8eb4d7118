"""Making a launch of a request. Every way to start or preview a run comes through here."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from webapp.accounts.sandbox_need import sandbox_is_on
from webapp.automation.launch.gate import AGAIN, Request
from webapp.automation.launch.snapshot import KEYS, fingerprints_of, pin_of, sources_of
from webapp.automation.templates.choices import check_choices
from webapp.automation.templates.launch_input import check_input
from webapp.automation.templates.planning import plan_template
from webapp.automation.templates.rights import permission_to_launch, require_launch, require_powers
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.store import templates
from webapp.common.git_urls import is_special_ref
from webapp.core.named.account_powers import refuse_editors_things, refuse_key_files
from webapp.core.named.placement import environment_of
from webapp.core.problems import Conflict, Invalid
from webapp.core.reading.fields import words
from webapp.core.storage.database import db, now
from webapp.core.storage.sight import OUTSIDE
from webapp.core.web.permissions import Actor, Permission
from webapp.resources.inventories.placed_files import refuse_placed_files
from webapp.rundir.job import commit_key
from webapp.runs.enqueue import Origin
from webapp.runs.models import Run, Trigger
from webapp.runs.plan import Plan, plan_run, refuse_masks
from webapp.runs.request import RunRequest, map_request
from webapp.runs.trees.receiving import receive_tree


@dataclass(frozen=True)
class BasedOn:
    """What a launch takes from a past run, a pipeline, a push or a schedule.

    The template's `ask` need not list it.
    """

    template: TemplateIn | None = None
    """In place of the saved one."""
    project: str | None = None
    commit: str | None = None
    """Of `project`. It is dropped if the template has moved to another."""
    commits: Mapping[str, str] | None = None
    """Of every git project, by `pin_of` or `commit_key`."""
    branches: Mapping[str, str] = field(default_factory=dict)
    """The commits of the requirements that follow a branch."""
    keys: str | None = None
    """For an apply, the fingerprint of its dry run's keys."""
    job: Mapping[str, Any] = field(default_factory=dict)
    forced: Mapping[str, Any] = field(default_factory=dict)
    terms: Mapping[str, Any] = field(default_factory=dict)
    """These three set fields of the job, of the run request and of the gate's `Request`."""
    notes: Collection[str] = ()
    """For the log."""
    secrets: Collection[str] = ()
    """More text to mask."""
    rollbacks: Collection[str] = ()
    """For a step, those that its approver is shown."""
    limit: bool = False
    """Whether the request's `limit` is inherited. A limit can only narrow a run."""
    secret_answers: Collection[str] = ()
    """Answers that were given as secrets, and stay so whatever their questions are now."""
    answers_follow: bool = False
    """For a step that is only planned, and has yet to get the outputs of those before it."""
    goes_on_from: int | None = None
    """The earlier pipeline whose successful steps it keeps."""
    is_automatic: bool = False
    """Whether the server launches it, for a request that it has accepted before."""


@dataclass
class Launch:
    asked: RunRequest
    template: TemplateIn | None
    whole: RunRequest
    """With its template, if it names one, filled in."""
    plan: Plan
    terms: Request
    commit: str | None = None

    @property
    def environment(self) -> str | None:
        return self.terms.environment or None


def new_request(
    by: Actor,
    environment: str,
    template: str | None,
    saved: Mapping[str, Any],
    inventory: Any,
    **more: Any,
) -> Request:
    """`saved` is the template's body, or what is shown of it."""
    return Request(
        created_at=now(),
        user=by.name,
        user_id=by.user_id,
        permission=permission_to_launch(template),
        environments=[environment],
        template=template,
        approval=saved.get("approval", False),
        line=None if saved.get("independent") else template,
        place=f"{environment}/{inventory if isinstance(inventory, str) else ''}",
        **more,
    )


def terms_of_approval(by: Actor, environment: str, pipeline: str) -> Request:
    """For a step that only waits. Like a pipeline, it has no hosts and takes no slot."""
    request = new_request(by, environment, None, {"approval": True}, None, step_of=pipeline)
    return replace(request, is_pipeline=True, is_step=True, permission=Permission.LAUNCH_TEMPLATES)


def with_terms(request: Request, terms: Mapping[str, Any]) -> Request:
    approval = request.approval or terms.get("approval", False)
    note = " ".join(filter(None, [request.note, terms.get("note")])) or None
    return replace(request, **{**terms, "approval": approval, "note": note})


def choice_of_tasks(request: Mapping[str, Any]) -> str:
    chosen = [
        sorted(
            {tag.strip() for each in words(request.get(name)) for tag in each.split(",")}
            - {"", everything}
        )
        for name, everything in (("tags", "all"), ("skip_tags", ""))
    ]
    chosen.append(words(request.get("start_at_task")))
    return json.dumps(chosen) if any(chosen) else ""


def with_tree(request: RunRequest, by: Actor) -> RunRequest:
    """Check its archive, or find the earlier run's. No request with a tree is planned before."""
    if not isinstance(request.tree, bytes | int):
        return request
    require_launch(request.template, by)
    return request.model_copy(update={"tree": receive_tree(request.tree, request.tree_base, by)})


def plan(request: RunRequest, origin: Origin, based_on: BasedOn) -> Launch:
    by = origin.by.as_launcher(request.template)
    require_launch(request.template, by)
    template = None
    if request.template:
        template = based_on.template or templates.body_of(request.template, "template")
        whole, planned = _plan_with_template(request, template, based_on, origin)
    else:
        require_powers(request, by)
        refuse_key_files(map_request, request.as_given(), by)
        whole = request.model_copy(update=based_on.forced)
        planned = plan_run(whole)
    environment, job = environment_of(planned.uses), planned.job
    by.require(permission_to_launch(request.template), environment)
    if planned.project and (paths := words(whole.inventory_paths)):
        refuse_placed_files(planned.project, paths, whole.directory, environment or OUTSIDE)
    job.environment = environment or None
    job.user = by.name  # For a preview, which has no run to take it from.
    if not whole.sandbox:
        refuse_editors_things(planned.uses)
    elif sandbox_is_on():
        job.needs_sandbox = True  # Also if its author has left by the time it starts.
    terms = new_request(
        by,
        environment,
        request.template,
        template.as_given({"approval", "independent"}) if template else {},
        whole.inventory,
        project=planned.project,
        applies=origin.applies,
        not_before=whole.not_before,
        is_check=whole.check,
        is_step=bool(origin.parent),
        step_of=db.session.scalar(sa.select(Run.template).filter_by(id=origin.parent))
        if origin.parent
        else None,
        is_scheduled=origin.trigger is Trigger.SCHEDULE,
        tasks=choice_of_tasks(whole.as_given({"tags", "skip_tags", "start_at_task"})),
    )
    if not (template or whole.sandbox):
        terms = replace(terms, permission=Permission.USE_SERVER_FOLDERS)
    if based_on.rollbacks:
        note = f"Approving it also approves its rollback: {', '.join(based_on.rollbacks)}."
        terms = replace(terms, note=note)
    launch = Launch(request, template, whole, planned, with_terms(terms, based_on.terms))
    is_other_ref = template and request.ref not in (None, template.request.ref)
    if job.project and is_other_ref and not by.can(Permission.RUN_ANYTHING, environment):
        if is_special_ref(request.ref) and request.ref != "HEAD":
            raise Invalid("ref", "Give a branch, a tag or a commit. Other refs are for editors.")
        job.project.published_only = True
    _hold_to(launch, based_on)
    return launch


def _plan_with_template(
    request: RunRequest, template: TemplateIn, based_on: BasedOn, origin: Origin
) -> tuple[RunRequest, Plan]:
    refuse_masks(request)
    fields = request.as_given()
    del fields["template"]
    given = fields.pop("extra_vars", {})
    answers = check_input(template, given, fields, based_on.limit, based_on.answers_follow)
    if not (
        based_on.answers_follow or origin.applies or based_on.keys
    ):  # Otherwise it was reviewed.
        check_choices(template, answers, fields.get("inventory"))
    own_name = template.request.name or template.title or request.template
    fields.setdefault("name", origin.name or own_name)
    if request.not_before:
        fields["not_before"] = request.not_before
    return plan_template(template, answers, fields | dict(based_on.forced), based_on.secret_answers)


def _hold_to(launch: Launch, based_on: BasedOn) -> None:
    job, commits = launch.plan.job, based_on.commits
    vars(job).update(based_on.job)
    job.notes += based_on.notes
    job.secrets = sorted({*job.secrets, *based_on.secrets})
    if based_on.keys and fingerprints_of([], job)[KEYS] != based_on.keys:
        raise Conflict(f"Changed since the dry run: the key of a credential. {AGAIN}")
    for source in sources_of(job):
        source.branches = dict(based_on.branches)
        if not source.git_url:
            continue
        if commits is not None:
            if not (commit := commits.get(pin_of(source)) or commits.get(commit_key(source))):
                raise Conflict("Its project or its ref has been changed since the launch.")
            source.published_only = False
        elif source is job.project and source.name == based_on.project and based_on.commit:
            commit = based_on.commit
        else:
            continue
        source.ref = commit
        if source is job.project:
            launch.commit = launch.whole.ref = commit

"""What a launch may set. Every way to start or preview a run comes through here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from webapp.accounts.environments.schema import EnvironmentIn
from webapp.accounts.environments.store import rules_of
from webapp.accounts.sandbox_need import sandbox_is_on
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
from webapp.core.storage.database import now
from webapp.core.storage.sight import OUTSIDE
from webapp.core.web.permissions import Actor, Permission
from webapp.resources.inventories.placed_files import refuse_placed_files
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.plan import Plan, plan_run, refuse_masks
from webapp.runs.request import RunRequest, map_request
from webapp.runs.trees.receiving import receive_tree


@dataclass(frozen=True)
class InheritedInput:
    """What a launch takes from a past run, a push or a schedule. `ask` need not list it."""

    project: str | None = None
    commit: str | None = None
    """Of `project`. It is dropped if the template has moved to another."""
    limit: bool = False
    """Whether the request's `limit` is inherited. A limit can only narrow a run."""
    secret_answers: Collection[str] = ()
    """Answers that were given as secrets, and stay so whatever their questions are now."""
    forced: Mapping[str, Any] = field(default_factory=dict)
    """Fields that the server sets, as for an apply."""
    answers_follow: bool = False
    """For a step that is only planned, and has yet to get the outputs of those before it."""
    commits: Mapping[str, str] = field(default_factory=dict)
    branches: Mapping[str, str] = field(default_factory=dict)
    """For a pipeline, the commits of an earlier one's projects and requirements."""
    goes_on_from: int | None = None
    """The earlier pipeline whose successful steps it keeps."""
    step_needs_approval: bool = False
    """For a step, and for a rerun or an apply of its run."""


@dataclass
class PlannedLaunch:
    """A request with its template, if it names one, filled in."""

    template: TemplateIn | None
    whole: RunRequest
    plan: Plan
    commit: str | None = None
    environment: str | None = None
    rules: EnvironmentIn = field(default_factory=EnvironmentIn)
    step_needs_approval: bool = False

    @property
    def needs_approval(self) -> bool:
        of_template = self.template.approval if self.template else None
        return self.step_needs_approval or needs_approval(self.rules, of_template)

    def refuse_if_frozen(self) -> None:
        if not self.whole.check and (frozen := self.rules.why_frozen(self.environment)):
            raise Conflict(frozen)


def needs_approval(rules: EnvironmentIn, of_template: bool | None) -> bool:
    """Unless it is the dry run that goes first. `of_template` is None if there is no template."""
    return bool(rules.approvers or of_template or (of_template is not None and rules.dry_run_first))


def first_status(whole: RunRequest, waits_for_approval: bool) -> dict[str, Any]:
    if waits_for_approval:
        return {"status": Status.WAITING, "reason": Reason.APPROVAL}
    is_early = whole.not_before and whole.not_before > now()
    return {"reason": Reason.SCHEDULED if is_early else None}


def with_tree(request: RunRequest, by: Actor) -> RunRequest:
    """Check its archive, or find the earlier run's. No request with a tree is planned before."""
    if request.tree is None:
        return request
    require_launch(request.template, by)
    return request.model_copy(update={"tree": receive_tree(request.tree, request.tree_base, by)})


def plan_launch(
    request: RunRequest,
    by: Actor,
    inherited: InheritedInput | None = None,
    run_name: str | None = None,
) -> PlannedLaunch:
    require_launch(request.template, by)
    inherited = inherited or InheritedInput()
    if request.template:
        planned = _plan_with_template(request, inherited, run_name)
    else:
        require_powers(request, by)
        refuse_key_files(map_request, request.as_given(), by)
        whole = request.model_copy(update=inherited.forced)
        planned = PlannedLaunch(None, whole, plan_run(whole))
    environment = environment_of(planned.plan.uses) or None
    by.require(permission_to_launch(request.template), environment)
    if (project := planned.plan.project) and (paths := words(planned.whole.inventory_paths)):
        refuse_placed_files(project, paths, environment or OUTSIDE)
    planned.environment = planned.plan.job.environment = environment
    planned.plan.job.user = by.name  # For a preview, which has no run to take it from.
    if not planned.whole.sandbox:
        refuse_editors_things(planned.plan.uses)
    elif sandbox_is_on():
        planned.plan.job.needs_sandbox = True  # Also if its author has left by the time it starts.
    planned.rules = rules_of(environment)
    planned.step_needs_approval = inherited.step_needs_approval
    source = planned.plan.job.project
    if not (source and planned.template):
        return planned
    is_own_ref = request.ref in (None, planned.template.request.ref)
    if not is_own_ref and not by.can(Permission.RUN_ANYTHING, environment):
        if is_special_ref(request.ref) and request.ref != "HEAD":
            raise Invalid("ref", "Give a branch, a tag or a commit. Other refs are for editors.")
        source.published_only = True
    if inherited.commit and source.git_url and source.name == inherited.project:
        planned.commit = planned.whole.ref = source.ref = inherited.commit
    return planned


def _plan_with_template(
    request: RunRequest, inherited: InheritedInput, run_name: str | None
) -> PlannedLaunch:
    name = str(request.template)
    template = templates.body_of(name, "template")
    refuse_masks(request)
    fields = request.as_given()
    del fields["template"]
    given = fields.pop("extra_vars", {})
    answers = check_input(template, given, fields, inherited.limit, inherited.answers_follow)
    fields.setdefault("name", run_name or template.request.name or name)
    if request.not_before:
        fields["not_before"] = request.not_before
    fields |= inherited.forced
    return PlannedLaunch(
        template, *plan_template(template, answers, fields, inherited.secret_answers)
    )

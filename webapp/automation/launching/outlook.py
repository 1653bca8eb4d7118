"""What will become of a launch, as far as its form can tell beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from webapp.accounts.environments.schema import EnvironmentIn
from webapp.accounts.environments.store import rules_of
from webapp.automation.launching.rules import needs_approval
from webapp.automation.launching.vetting import OTHER_REF, why_unvetted
from webapp.automation.templates.models import Template, environment_of_step
from webapp.automation.templates.steps import StepIn, needs_of
from webapp.automation.templates.store import templates
from webapp.core.named.placement import InTwoEnvironments, environment_of
from webapp.core.named.uses import in_sight
from webapp.core.problems import Forbidden
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Permission, current_actor
from webapp.resources.projects.store import projects

_KIND_OF_FIELD = {"inventory": "inventories", "credential": "credentials", "project": "projects"}


@dataclass
class Outlook:
    verb: str
    environment: str = ""
    of_template: bool | None = None
    """The template's `approval`, or None if there is no template."""
    is_check: bool = False
    is_later: bool = False
    refusal: str | None = None
    unvetted: str | None = None
    """Why a dry run that goes first would itself need approval."""
    steps: Sequence[tuple[StepIn, list[str], "Outlook"]] = ()
    """Of a pipeline: each with what it needs."""

    @cached_property
    def rules(self) -> EnvironmentIn:
        return rules_of(self.environment)

    @property
    def goes_first(self) -> bool:
        return self.rules.dry_run_first and self.of_template is not None

    @property
    def waits(self) -> bool:
        return needs_approval(self.rules, self.of_template) and not self.goes_first

    @property
    def is_frozen_out(self) -> bool:
        if self.steps:
            return any(each.is_frozen_out for _, _, each in self.steps)
        return bool(self.rules.freeze) and not (self.is_check or self.goes_first)

    @property
    def button(self) -> str:
        if self.is_frozen_out:
            return f"Frozen: cannot {self.verb.lower()}"
        if self.goes_first and self.unvetted:
            return "Ask for approval"
        if self.goes_first:
            is_all = self.is_check or self.rules.freeze
            return "Start a dry run" if is_all else "Dry run, then ask for approval"
        if self.waits:
            return "Ask for approval"
        return f"{self.verb} later" if self.is_later else self.verb


def inventory_choices(template: Template, permission: Permission) -> dict[str, str]:
    """Each inventory with which the reader has this permission, and its environment."""
    offered = template.seen.get("inventories", [])
    placed = {name: environment_of(template.used_with(name)) for name in offered}
    return {name: where for name, where in placed.items() if current_actor().can(permission, where)}


def launch_outlook(template: Template, form: Form) -> Outlook:
    if template.is_pipeline:
        return _pipeline_outlook(template, form)
    saved, environment = template.seen, template.environments[0]
    if "inventory" in saved.get("ask", []):
        choices = inventory_choices(template, Permission.LAUNCH_TEMPLATES)
        environment = choices.get(form.text("inventory"), "")
    is_asked = "check" in saved.get("ask", [])
    return Outlook(
        "Launch",
        environment,
        saved.get("approval", False),
        is_check=form.checked("check") if is_asked else saved["run"].get("check", False),
        is_later=bool(form.text("not_before")),
        unvetted=_why_unvetted(template, environment, form.text("inventory"), form.text("ref")),
    )


def _why_unvetted(
    template: Template, environment: str, inventory: str | None, ref: str | None
) -> str | None:
    if not rules_of(environment).dry_run_first:
        return None
    run = template.shown["run"]
    project = projects.find(run.get("project", ""))
    own = run.get("ref") or (project.shown.get("ref") if project else None)
    if "ref" in template.shown.get("ask", []) and (ref or "").strip() not in ("", own):
        return OTHER_REF
    return why_unvetted(template.name, environment, template.used_with(inventory))


def _pipeline_outlook(pipeline: Template, form: Form) -> Outlook:
    saved = pipeline.seen
    is_check = form.checked("check") if "check" in saved.get("ask", []) else False
    steps = [StepIn.model_validate(each) for each in saved["steps"]]
    needs = needs_of(steps)
    may_launch = partial(current_actor().can, Permission.LAUNCH_TEMPLATES)
    refusal = "It has a step in an environment in which you may not launch."
    return Outlook(
        "Launch",
        of_template=saved.get("approval", False),
        is_later=bool(form.text("not_before")),
        refusal=None if all(map(may_launch, pipeline.environments)) else refusal,
        steps=[
            (step, needs[step.name], _step_outlook(step, is_check, form.text("ref")))
            for step in steps
        ],
    )


def _step_outlook(step: StepIn, is_check: bool, ref: str) -> Outlook:
    template = templates.find(step.template)
    saved = template.shown if template else {}
    own = saved.get("run", {}).get("check", False) if step.check is None else step.check
    environment = environment_of_step(step.as_given())
    approval = step.approval or saved.get("approval", False)
    ref = step.fields.get("ref", ref)
    unvetted = _why_unvetted(template, environment, step.inventory, ref) if template else None
    return Outlook("Launch", environment, approval, is_check=is_check or own, unvetted=unvetted)


def new_run_outlook(form: Form) -> Outlook:
    """A saved thing that is named only in YAML is found by the launch itself."""
    paths = [f"{plural}/{form.text(field)}" for field, plural in _KIND_OF_FIELD.items()]
    try:
        environment = environment_of(in_sight(paths))
        current_actor().require(Permission.RUN_ANYTHING, environment)
    except InTwoEnvironments as problem:
        return Outlook("Run", refusal=problem.detail)
    except Forbidden:
        advice = "Choose an inventory of an environment in which you are an editor."
        return Outlook("Run", refusal=advice)
    is_later = bool(form.text("not_before"))
    return Outlook("Run", environment, is_check=form.checked("check"), is_later=is_later)

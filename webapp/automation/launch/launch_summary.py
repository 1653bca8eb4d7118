"""What will become of a launch: the gate's answer, as far as its form can tell beforehand."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from webapp.automation.launch.gate import (
    Action,
    Request,
    Verdict,
    as_launched,
    gate,
    goes_first,
    would_overtake,
)
from webapp.automation.launch.gate_facts import CurrentFacts
from webapp.automation.launch.plan import (
    choice_of_tasks,
    new_request,
    terms_of_approval,
    with_terms,
)
from webapp.automation.launch.reviewed_code import OTHER_REF, why_unvetted
from webapp.automation.templates.models import Template, environment_of_step
from webapp.automation.templates.step_graph import needs_of
from webapp.automation.templates.steps import StepIn
from webapp.automation.templates.store import templates
from webapp.core.named.placement import InTwoEnvironments, environment_of
from webapp.core.named.uses import in_sight
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Permission, current_actor
from webapp.resources.projects.store import projects
from webapp.rundir.vocabulary import Reason

_KIND_OF_FIELD = {"inventory": "inventories", "credential": "credentials", "project": "projects"}
_SOME_DAY = datetime.max.replace(tzinfo=UTC)


class LaunchSummary:
    """`steps` are a pipeline's, each with what it needs."""

    def __init__(
        self,
        request: Request,
        unvetted: str | None = None,
        steps: Sequence[tuple[StepIn, list[str], "LaunchSummary"]] = (),
        is_step: bool = False,
    ) -> None:
        facts = CurrentFacts(current_actor(), only_held=True)
        self.environment = "" if steps else request.environment
        self.rules, self.steps, self.is_check = (
            facts.rules(self.environment),
            steps,
            request.is_check,
        )
        self.goes_first = goes_first(request, facts)
        self.unvetted = unvetted if self.goes_first else None
        """Why a dry run that goes first would itself need approval."""
        of_steps = {each.id: each for _, _, step in steps for each in step.overtaken}
        self.overtaken: list[Request] = [*of_steps.values(), *would_overtake(request, facts)]
        # A pipeline is refused for a freeze that would keep any step's apply from starting.
        launched = request if is_step else as_launched(request, facts)
        verdict = gate(replace(launched, is_vetted=not self.unvetted), facts)
        refused = [each.verdict for _, _, each in steps if each.verdict.action is Action.REFUSE]
        self.verdict: Verdict = next(iter(refused), verdict)
        self._verb = "Launch" if request.template else "Run"

    @property
    def waits(self) -> bool:
        return self.verdict[:2] == (Action.WAIT, Reason.APPROVAL)

    @property
    def is_frozen_out(self) -> bool:
        return self.verdict[:2] == (Action.REFUSE, Reason.FROZEN)

    @property
    def refusal(self) -> str | None:
        if self.verdict.reason is not Reason.LAUNCHER_GONE:
            return (
                self.verdict.cause
                if self.verdict.action is Action.REFUSE and not self.is_frozen_out
                else None
            )
        if self.steps:
            return "It has a step in an environment in which you may not launch."
        role = "an editor" if self._verb == "Run" else "an operator"
        return f"Choose an inventory of an environment in which you are {role}."

    @property
    def button(self) -> str:
        if self.is_frozen_out:
            return f"Frozen: cannot {self._verb.lower()}"
        if self.waits:
            return "Ask for approval"
        later = " later" if self.verdict.reason is Reason.SCHEDULED else ""
        if self.goes_first and not self.refusal:
            is_all = self.is_check or self.rules.freeze
            return f"Start a dry run{later}" if is_all else "Dry run, then ask for approval"
        return self._verb + later


def inventory_choices(template: Template, permission: Permission) -> dict[str, str]:
    """Each inventory with which the reader has this permission, and its environment."""
    offered = template.visible_to_reader.get("inventories", [])
    placed = {name: environment_of(template.used_with(name)) for name in offered}
    reader = current_actor().as_launcher(template.name)
    return {name: where for name, where in placed.items() if reader.can(permission, where)}


def launch_summary(template: Template, form: Form) -> LaunchSummary:
    saved = template.visible_to_reader
    given: dict[str, Any] = {name: form.text(name).strip() for name in saved.get("ask", [])}
    given = {
        k: form.checked(k) if k == "check" else v for k, v in given.items() if v or k == "check"
    }
    later = {"not_before": _SOME_DAY if form.text("not_before") else None}
    if not template.is_pipeline:
        environment = template.environments[0]
        if "inventory" in saved.get("ask", []):
            choices = inventory_choices(template, Permission.LAUNCH_TEMPLATES)
            environment = choices.get(form.text("inventory"), "")
        return _of_template(template, environment, given, later)
    steps = [StepIn.model_validate(each) for each in saved["steps"]]
    needs, coming = needs_of(steps), []
    for step in steps:
        terms = {"approval": step.approval, "step_of": template.name} | (
            {"line": None} if saved.get("independent") else {}
        )
        environment = environment_of_step(step.as_given(), template.masked["steps"])
        if not step.template:
            waiting = terms_of_approval(current_actor(), environment, template.name)
            summary = LaunchSummary(replace(waiting, approval=step.approval), is_step=True)
            coming.append((step, needs[step.name], summary))
        elif own := templates.find(step.template):
            summary = _of_template(own, environment, given | step.fields, terms, is_step=True)
            coming.append((step, needs[step.name], summary))
    request = new_request(
        current_actor(), "", template.name, saved, None, is_pipeline=True, **later
    )
    request = replace(
        request, environments=template.environments, is_check=given.get("check", False)
    )
    return LaunchSummary(replace(request, line=None), steps=coming)


def _of_template(
    template: Template,
    environment: str,
    given: dict[str, Any],
    terms: dict[str, Any],
    is_step: bool = False,
) -> LaunchSummary:
    saved = template.masked
    run = saved["run"] | {
        name: value for name, value in given.items() if name in saved.get("ask", [])
    }
    facts = {"is_check": run.get("check", False), "tasks": choice_of_tasks(run)}
    request = new_request(
        current_actor(), environment, template.name, saved, run.get("inventory"), **facts
    )
    unvetted = None
    if goes_first(request, CurrentFacts()):
        project = projects.find(run.get("project", ""))
        own = saved["run"].get("ref") or (project.masked.get("ref") if project else None)
        used = template.used_with(given.get("inventory"))
        is_own_ref = run.get("ref") in (None, own)
        unvetted = why_unvetted(template.name, environment, used) if is_own_ref else OTHER_REF
    return LaunchSummary(with_terms(request, terms), unvetted, is_step=is_step)


def new_run_summary(form: Form) -> LaunchSummary:
    """A saved thing that is named only in YAML is found by the launch itself."""
    paths = [f"{plural}/{form.text(field)}" for field, plural in _KIND_OF_FIELD.items()]
    facts = {
        "is_check": form.checked("check"),
        "not_before": _SOME_DAY if form.text("not_before") else None,
    }
    try:
        environment, refusal = environment_of(in_sight(paths)), None
    except InTwoEnvironments as problem:
        environment, refusal = "", Verdict(Action.REFUSE, cause=problem.detail)
    summary = LaunchSummary(new_request(current_actor(), environment, None, {}, None, **facts))
    summary.verdict = refusal or summary.verdict
    return summary

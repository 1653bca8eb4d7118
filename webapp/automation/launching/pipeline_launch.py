"""Accepting a pipeline. Each step is planned now, so that what cannot work is refused at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from webapp.automation.launching.going_on import kept_steps
from webapp.automation.launching.models import Pipeline
from webapp.automation.launching.pipeline_plan import (
    Answers,
    Launcher,
    PipelinePlan,
    pin_of,
)
from webapp.automation.launching.rules import (
    InheritedInput,
    PlannedLaunch,
    first_status,
    plan_launch,
)
from webapp.automation.templates.launch_input import check_input
from webapp.automation.templates.models import Template, environment_of_step
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.steps import StepIn, needs_of
from webapp.automation.templates.store import templates
from webapp.automation.templates.survey import secret_names
from webapp.common.masking import MASK
from webapp.core.named.placement import environment_of
from webapp.core.problems import FieldError, Forbidden, Invalid, Problem
from webapp.core.reading.secrets import texts_of
from webapp.core.storage.database import db
from webapp.core.storage.encryption import seal
from webapp.core.web.permissions import Permission
from webapp.resources.projects.sync import resolve_with_requirements
from webapp.rundir.job import Job
from webapp.runs.enqueue import Origin, check_queue_room, enqueue
from webapp.runs.models import Run, Step
from webapp.runs.plan import Plan
from webapp.runs.request import RunRequest


def launch_pipeline(
    saved: Template, request: RunRequest, origin: Origin, inherited: InheritedInput
) -> Run:
    if not all(map(origin.by.sees, saved.environments)):
        raise Forbidden("This pipeline has a step in an environment that you are not in.")
    for environment in saved.environments:
        try:
            origin.by.require(Permission.LAUNCH_TEMPLATES, environment)
        except Forbidden as problem:
            there = [
                s["name"] for s in saved.shown["steps"] if environment_of_step(s) == environment
            ]
            where = f"in {environment}" if environment else "outside of all environments"
            raise Forbidden(f"Step {', '.join(there)} runs {where}. {problem.detail}") from None
    return _PipelineLaunch(saved, request, origin, inherited).enqueue()


class _PipelineLaunch:
    def __init__(
        self, saved: Template, request: RunRequest, origin: Origin, inherited: InheritedInput
    ) -> None:
        self._request, self._origin, self._inherited = request, origin, inherited
        self._template = templates.body_of(saved.name, "template")
        self._plan = self._first_plan(self._template, saved.shown)
        self._needs = needs_of(self._plan.steps)
        earlier = inherited.goes_on_from
        self._kept = kept_steps(earlier, self._plan.steps) if earlier else {}
        self._planned: dict[str, PlannedLaunch] = {}
        self._resolved: set[str] = set()

    def enqueue(self) -> Run:
        check_queue_room()
        to_run = [step for step in self._plan.steps if step.name not in self._kept]
        for step in to_run:
            with _refusals_of(step):
                self._planned[step.name] = self._plan_step(step)
        for step in to_run:
            with _refusals_of(step):
                self._pin(self._planned[step.name].plan.job)
        if ref := self._plan.fields.get("ref"):
            self._require_one_commit(ref)
        rows = [self._row(*each) for each in enumerate(self._plan.steps)]
        sealed = seal(self._plan.model_dump(mode="json", exclude_unset=True))

        def note(run: Run) -> None:
            db.session.execute(sa.insert(Pipeline), {"run_id": run.id, "plan": sealed})
            db.session.add_all(Step(pipeline_id=run.id, **row) for row in rows)
            db.session.flush()
            self._origin.on_stored(run)

        places = {row["environment"] for row in rows}
        project, commit = self._only_commit(places)
        whole = self._whole_request()
        job = Job("", secrets=texts_of(whole.secret_vars))
        plan = Plan(job, project, [templates.path(step.template) for step in to_run])
        state = first_status(whole, self._template.approval) | {
            "environment": places.pop() if len(places) == 1 else None,
            "commit": commit,
        }
        return enqueue(self._request, whole, plan, replace(self._origin, on_stored=note), **state)

    def _first_plan(self, template: TemplateIn, shown: dict[str, Any]) -> PipelinePlan:
        fields = self._request.as_given()
        del fields["template"]
        answers = check_input(template, fields.pop("extra_vars", {}), fields)
        secret = {*secret_names(shown.get("survey", [])), *self._inherited.secret_answers}
        return PipelinePlan(
            steps=template.steps,
            secrets_of_steps={
                step["name"]: {k for k, v in step.get("extra_vars", {}).items() if v == MASK}
                for step in shown["steps"]
            },
            answers=Answers(values=answers, secret=secret & answers.keys()),
            fields={k: v for k, v in fields.items() if k not in ("name", "not_before")},
            commits=dict(self._inherited.commits),
            branches=dict(self._inherited.branches),
            launcher=Launcher.model_validate(self._origin.by, from_attributes=True),
        )

    def _plan_step(self, step: StepIn) -> PlannedLaunch:
        # An earlier step's outputs may yet take the place of the pipeline's answers.
        is_later = bool(self._needs[step.name])
        template = templates.body_of(step.template, "template")
        passed_on = Answers() if is_later else self._plan.answers
        request, secret = self._plan.launch_of(step, template, passed_on)
        # A token for the pipeline is one for its steps.
        by = replace(self._origin.by, templates=None)
        inherited = InheritedInput(
            secret_answers=secret, answers_follow=is_later, step_needs_approval=step.approval
        )
        planned = plan_launch(request, by, inherited)
        planned.refuse_if_frozen()
        return planned

    def _pin(self, job: Job) -> None:
        commits, pushed = self._plan.commits, self._inherited
        for source in filter(None, (job.project, job.inventory_project)):
            if (pin := pin_of(source)) in self._resolved:
                continue
            self._resolved.add(pin)
            is_first = not any(each.startswith(f"{source.name}\n") for each in commits)
            is_pushed = source.git_url and source.name == pushed.project and is_first
            if known := commits.get(pin) or (pushed.commit if is_pushed else None):
                source = replace(source, ref=known, published_only=False)
            source.branches = self._plan.branches
            found = resolve_with_requirements(source, job.environment)
            self._plan.branches |= found.branches
            if found.commit:
                commits[pin] = found.commit

    def _require_one_commit(self, ref: str) -> None:
        """Or a release would test the launch's ref, and deploy the project's own."""
        sources = {
            name: source
            for name, planned in self._planned.items()
            if (source := planned.plan.job.project) and source.git_url
        }
        commits = self._plan.commits
        chosen = {
            source.name: commits[pin_of(source)]
            for name, source in sources.items()
            if self._planned[name].whole.ref == ref
        }
        for name, source in sources.items():
            commit = commits[pin_of(source)]
            if not self._planned[name].whole.ref and chosen.get(source.name, commit) != commit:
                raise Invalid(
                    "ref",
                    f"Step {name} would run another commit of {source.name} than the steps that "
                    "take this ref. Its template must ask for `ref` too, or name its own.",
                )

    def _row(self, position: int, step: StepIn) -> dict[str, Any]:
        row = step.model_dump(include={"name", "template", "inventory", "when", "approval"})
        row |= {"position": position, "needs": self._needs[step.name]}
        if planned := self._planned.get(step.name):
            return row | {"environment": planned.environment, "approval": planned.needs_approval}
        return row | self._kept[step.name]

    def _only_commit(self, places: set[str | None]) -> tuple[str | None, str | None]:
        """Its project and commit, if it has one, and all of its readers may know of that."""
        if len(self._plan.commits) != 1:
            return None, None
        ((pin, commit),) = self._plan.commits.items()
        project = pin.partition("\n")[0]
        is_known = len(places) == 1 or not environment_of([f"projects/{project}"])
        return (project, commit) if is_known else (None, None)

    def _whole_request(self) -> RunRequest:
        answers = self._plan.answers
        filled_in = {
            "name": self._request.name or self._origin.name or self._request.template,
            "extra_vars": {k: v for k, v in answers.values.items() if k not in answers.secret},
            "secret_vars": {name: answers.values[name] for name in sorted(answers.secret)},
        }
        given = self._request.model_fields_set
        return self._request.model_copy(
            update={name: value for name, value in filled_in.items() if value or name in given}
        )


@contextmanager
def _refusals_of(step: StepIn) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        db.session.rollback()
        start = f"Step {step.name} cannot be launched."
        problem.detail = f"{start} {problem.detail}"
        problem.errors = [FieldError(field, f"{start} {why}") for field, why in problem.errors]
        problem.environment = environment_of_step(step.as_given())
        raise

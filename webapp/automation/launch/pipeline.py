"""Accepting a pipeline. Each step is planned now, so that what cannot work is refused at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from webapp.automation.launch.gate import needs_approval
from webapp.automation.launch.gate_facts import CurrentFacts
from webapp.automation.launch.models import Pipeline
from webapp.automation.launch.pipeline_plan import Answers, Launcher, PipelinePlan
from webapp.automation.launch.plan import BasedOn, Launch, plan, terms_of_approval
from webapp.automation.launch.rollbacks import kept_steps
from webapp.automation.launch.snapshot import digest, pin_of, sources_of
from webapp.automation.launch.store import admit, store
from webapp.automation.templates.choices import check_choices
from webapp.automation.templates.launch_input import check_input
from webapp.automation.templates.models import Template, environment_of_step
from webapp.automation.templates.step_graph import needs_of, steps_before
from webapp.automation.templates.steps import StepIn
from webapp.automation.templates.store import templates
from webapp.automation.templates.survey import secret_names
from webapp.common.masking import MASK
from webapp.core.named.placement import environment_of
from webapp.core.problems import Conflict, FieldError, Forbidden, Invalid, Problem
from webapp.core.reading.secrets import texts_of
from webapp.core.storage.database import db
from webapp.core.storage.encryption import seal
from webapp.core.web.permissions import Actor, Permission
from webapp.resources.projects.sync import resolve_with_requirements
from webapp.rundir.job import Job
from webapp.runs.enqueue import Origin, check_queue_room
from webapp.runs.models import Run, Step
from webapp.runs.plan import Plan
from webapp.runs.request import RunRequest

_OF_A_STEP = {
    *("name", "template", "inventory", "approval"),
    *("when", "needs_only", "edges", "any_edge", "group_of"),
}


class PipelineLaunch:
    def __init__(
        self, saved: Template, request: RunRequest, origin: Origin, based_on: BasedOn
    ) -> None:
        _require_every_step(saved, origin.by.as_launcher(saved.name))
        check_queue_room()
        self._request, self._origin, self._based_on = request, origin, based_on
        self._template = templates.body_of(saved.name, "template")
        self._plan = self._first_plan(saved.masked)
        self._needs = needs_of(self._plan.steps)
        earlier = based_on.goes_on_from
        self._kept = kept_steps(earlier, self._plan.steps) if earlier else {}
        self._ask_again_for_kept_approvals()
        self._to_run = [s for s in self._plan.steps if s.template and s.name not in self._kept]
        self._resolved: set[tuple[str, str]] = set()
        self._shown_steps = saved.masked["steps"]
        self.steps = {step.name: self._plan_step(step) for step in self._to_run}

    def store(self) -> Run:
        if not self._to_run:
            raise Conflict("Every step has succeeded, so there is none to go on from.")
        for step in self._to_run:
            with _refusals_of(step):
                self._pin(self.steps[step.name].plan.job)
        if ref := self._plan.fields.get("ref"):
            self._require_one_commit(ref)
        rows = [self._row(*each) for each in enumerate(self._plan.steps)]
        sealed = seal(self._plan.model_dump(mode="json", exclude_unset=True, by_alias=True))

        def add_rows(run: Run) -> None:
            db.session.execute(sa.insert(Pipeline), {"run_id": run.id, "plan": sealed})
            db.session.add_all(Step(pipeline_id=run.id, **row) for row in rows)
            db.session.flush()

        environments = sorted({row["environment"] or "" for row in rows})
        project, commit = self._only_commit(environments)
        whole = self._whole_request()
        job = Job("", secrets=texts_of(whole.secret_vars))
        planned = Plan(job, project, [templates.path(str(step.template)) for step in self._to_run])
        # Until it starts, it is overtaken as its first step would be.
        first = next(each.terms for name, each in self.steps.items() if self._is_first(name))
        terms = replace(
            first,
            is_pipeline=True,
            template=self._request.template,
            line=None if self._template.independent else first.line,
            environments=environments,
            approval=self._template.approval,
            is_check=whole.check,
            not_before=whole.not_before,
        )
        launch = Launch(self._request, self._template, whole, planned, terms)
        return store(launch, self._origin, self._based_on, terms.approval, add_rows, commit=commit)

    def _is_first(self, name: str) -> bool:
        return self.steps.keys().isdisjoint(steps_before(name, self._needs))

    def _ask_again_for_kept_approvals(self) -> None:
        """The steps' templates are read afresh, so the earlier approver has not seen them."""
        given = {
            s.name
            for s in self._plan.steps
            if s.name in self._kept and s.group_of is None and not s.template
        }
        for step in self._plan.steps:
            is_next = self._kept.keys() >= set(self._needs[step.name])
            if is_next and given.intersection(steps_before(step.name, self._needs)):
                step.approval = step.approval or bool(step.template)

    def _first_plan(self, shown: dict[str, Any]) -> PipelinePlan:
        fields, steps = self._request.as_given(), self._template.steps
        del fields["template"]
        answers = check_input(self._template, fields.pop("extra_vars", {}), fields)
        check_choices(self._template, answers, None)
        secret = {*secret_names(shown.get("survey", [])), *self._based_on.secret_answers}
        return PipelinePlan(
            steps=steps,
            templates={},
            independent=self._template.independent,
            secrets_of_steps={
                step["name"]: {k for k, v in step.get("extra_vars", {}).items() if v == MASK}
                for step in shown["steps"]
            },
            answers=Answers(values=answers, secret=secret & answers.keys()),
            fields={k: v for k, v in fields.items() if k not in ("name", "not_before")},
            commits=dict(self._based_on.commits or {}),
            branches=dict(self._based_on.branches),
            launcher=Launcher.model_validate(self._origin.by, from_attributes=True),
        )

    def _plan_step(self, step: StepIn) -> Launch:
        with _refusals_of(step):
            saved = templates.body_of(name := str(step.template), "template")
            self._plan.templates[name] = saved.model_copy(update={"webhook": None})
            template = self._plan.template_of(step)
            # An earlier step's outputs may yet take the place of the pipeline's answers.
            is_later = bool(self._needs[step.name])
            request, secret = self._plan.request_of(
                step, Answers() if is_later else self._plan.answers
            )
            # A token for the pipeline is one for its steps.
            by = replace(self._origin.by.as_launcher(self._request.template), templates=None)
            origin = replace(self._origin, by=by)
            terms = {"approval": step.approval}
            based_on = BasedOn(
                template, secret_answers=secret, answers_follow=is_later, terms=terms
            )
            planned = plan(request, origin, based_on)
            admit(planned.terms, origin, based_on)
            return planned

    def _pin(self, job: Job) -> None:
        commits, pushed = self._plan.commits, self._based_on
        for source in sources_of(job):
            if (pin := pin_of(source), source.directory) in self._resolved:
                continue
            self._resolved.add((pin, source.directory))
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
        """Otherwise a release would test the launch's ref, and deploy the project's own."""
        sources = {
            name: source
            for name, planned in self.steps.items()
            if (source := planned.plan.job.project) and source.git_url
        }
        commits = self._plan.commits
        chosen = {
            source.name: commits[pin_of(source)]
            for name, source in sources.items()
            if self.steps[name].whole.ref == ref
        }
        for name, source in sources.items():
            commit = commits[pin_of(source)]
            if not self.steps[name].whole.ref and chosen.get(source.name, commit) != commit:
                raise Invalid(
                    "ref",
                    f"Step {name} would run another commit of {source.name} than the steps that "
                    "take this ref. Its template must ask for `ref` too, or name its own.",
                )

    def _row(self, position: int, step: StepIn) -> dict[str, Any]:
        row = step.model_dump(include=_OF_A_STEP)
        row |= {"position": position, "needs": self._needs[step.name]}
        if step.name in self._kept:
            return row | self._kept[step.name]
        if not (planned := self.steps.get(step.name)):
            environment = environment_of_step(step.as_given(), self._shown_steps)
            if step.approval:
                pipeline = str(self._request.template)
                admit(
                    terms_of_approval(self._origin.by, environment, pipeline),
                    self._origin,
                    BasedOn(),
                )
            return row | {"environment": environment or None, "place": f"{environment}/"}
        waits = needs_approval(planned.terms, CurrentFacts())
        return row | {
            "environment": planned.environment,
            "approval": waits,
            "place": _place_of(planned),
        }

    def _only_commit(self, environments: list[str]) -> tuple[str | None, str | None]:
        """Its project and commit, if it has one, and all of its readers may know of that."""
        if len(self._plan.commits) != 1:
            return None, None
        ((pin, commit),) = self._plan.commits.items()
        project = pin.partition("\n")[0]
        is_known = len(environments) == 1 or not environment_of([f"projects/{project}"])
        return (project, commit) if is_known else (None, None)

    def _whole_request(self) -> RunRequest:
        answers = self._plan.answers
        filled_in = {
            "name": self._request.name
            or self._origin.name
            or self._template.title
            or self._request.template,
            "extra_vars": {k: v for k, v in answers.values.items() if k not in answers.secret},
            "secret_vars": {name: answers.values[name] for name in sorted(answers.secret)},
        }
        given = self._request.model_fields_set
        return self._request.model_copy(
            update={name: value for name, value in filled_in.items() if value or name in given}
        )


def _require_every_step(saved: Template, by: Actor) -> None:
    if not all(map(by.sees, saved.environments)):
        raise Forbidden("This pipeline has a step in an environment that you are not in.")
    for environment in saved.environments:
        try:
            by.require(Permission.LAUNCH_TEMPLATES, environment)
        except Forbidden as problem:
            steps = saved.masked["steps"]
            there = [s["name"] for s in steps if environment_of_step(s, steps) == environment]
            where = f"in {environment}" if environment else "outside of all environments"
            raise Forbidden(f"Step {', '.join(there)} runs {where}. {problem.detail}") from None


def _place_of(planned: Launch) -> str:
    """Unlike that of its terms, it tells inventories apart that are not saved."""
    if not (place := planned.terms.place).endswith("/"):
        return place
    own = planned.whole.as_given({"inventory", "inventory_text", "inventory_paths"})
    if planned.plan.project and not own.keys() & {"inventory", "inventory_text"}:
        own["project"] = planned.plan.project  # Its ansible.cfg may name one.
        own |= planned.whole.as_given({"directory"})
    return place + (digest(own) if own else "")


@contextmanager
def _refusals_of(step: StepIn) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        db.session.rollback()
        start = f"Step {step.name} cannot be launched."
        problem.detail = f"{start} {problem.detail}"
        problem.errors = [FieldError(field, f"{start} {why}") for field, why in problem.errors]
        problem.environment = environment_of_step(step.as_given(), [])
        raise

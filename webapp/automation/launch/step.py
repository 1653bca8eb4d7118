"""Launching one step, with the outputs of the steps before it."""

import logging
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from webapp.automation.launch.create import launch
from webapp.automation.launch.pipeline_plan import Answers, PipelinePlan
from webapp.automation.launch.plan import BasedOn, Launch, terms_of_approval
from webapp.automation.launch.rerun import to_what_is_left
from webapp.automation.launch.rollbacks import (
    before,
    last_try,
    rollbacks_of,
    steps_by_name,
    terms_of_rollback,
    unfinished_run,
)
from webapp.automation.launch.store import store
from webapp.automation.templates.direct_uses import named_in
from webapp.automation.templates.schema import TemplateIn
from webapp.core.named.placement import environment_of
from webapp.core.problems import Conflict, Invalid, Problem, TooBusy, Unavailable
from webapp.core.reading.fields import validate
from webapp.core.storage.database import changed_rows, db
from webapp.core.storage.sight import OUTSIDE, seeing
from webapp.rundir.job import Job
from webapp.runs.enqueue import Origin
from webapp.runs.models import Run, Step, StepStatus
from webapp.runs.plan import Plan
from webapp.runs.request import RunRequest, exactly
from webapp.runs.retry import handlers_due
from webapp.runs.steps import place_pipeline

log = logging.getLogger(__name__)


def launch_step(pipeline: Run, name: str) -> bool:
    """Launch it, or fail it with the cause. False if that must be tried again later."""
    step = _StepLaunch(pipeline, name)
    try:
        step.launch()
    except (TooBusy, Unavailable) as problem:
        db.session.rollback()
        log.info("run=%d cannot launch step %s for now: %s", pipeline.id, name, problem.detail)
        return False
    except Problem as problem:
        db.session.rollback()
        step.fail(problem)
    except (sa.exc.OperationalError, OSError):
        raise  # The machine's trouble passes, and the engine tries again.
    except Exception as error:
        db.session.rollback()
        log.exception("run=%d cannot launch step %s", pipeline.id, name)
        step.fail(Problem(f"playdeck failed ({type(error).__name__}). Its log has the cause."))
    return True


class _StepLaunch:
    def __init__(self, pipeline: Run, name: str) -> None:
        self._pipeline_id, self._trigger = pipeline.id, pipeline.trigger
        self._run_name = f"{pipeline.name} / {name}"
        self._plan = PipelinePlan.of(pipeline.id)
        (self._step,) = (each for each in self._plan.steps if each.name == name)
        self._pipeline, self._steps = str(pipeline.template), steps_by_name(pipeline.id)
        self._environment = self._steps[name].environment or OUTSIDE
        self._outputs = Answers()
        self._put_out_by: dict[str, str] = {}
        self._too_large: set[str] = set()
        for step in before(self._steps[name], self._steps):
            secret = step.secret_outputs or {}
            self._outputs |= Answers(values=step.outputs | secret, secret=set(secret))
            is_seen_there = step.environment in (None, self._environment)
            source = f"step {step.name}" if is_seen_there else "an earlier step"
            self._put_out_by |= {k: source for k, v in step.outputs.items() if v is not None}
            self._too_large = (self._too_large - step.outputs.keys()) | {*step.outputs_left_out}

    def launch(self) -> None:
        by, plan = self._plan.launcher.stand_in, self._plan
        origin = Origin(
            by, self._trigger, parent=self._pipeline_id, name=self._run_name, on_stored=self._link
        )
        if not self._step.template:
            self._ask_for_approval(origin)
            return
        template = plan.template_of(self._step)
        named = named_in(template.request.as_given() | self._step.fields)
        if environment_of(named) not in (OUTSIDE, self._environment):
            raise Conflict("It has come into another environment since the pipeline's launch.")
        self._refuse_left_out(template)
        request, secret = plan.request_of(self._step, plan.answers | self._outputs)
        if self._step.limit_from:
            if not (hosts := self._hosts_in(self._step.limit_from)):
                self._skip(f"The output `{self._step.limit_from}` names no host.")
                return
            request = validate(RunRequest, request.as_given() | {"limit": [*map(exactly, hosts)]})
        row, places = self._steps[self._step.name], [each.place for each in self._steps.values()]
        terms = {"age": self._pipeline_id, "approval": self._step.approval}
        terms |= plan.order_of(self._step, self._pipeline, row.place, places)
        terms |= terms_of_rollback(row, self._steps)
        based_on = BasedOn(
            template,
            commits=plan.commits,
            branches=plan.branches,
            terms=terms,
            job={"handlers_due": handlers_due(last_try(row))},
            rollbacks=rollbacks_of(row, self._steps),
            secret_answers=secret,
            is_automatic=True,
        )
        if attempt := unfinished_run(row, self._steps):
            with suppress(Conflict):  # No host is left, so it failed as a whole.
                limit, based_on = to_what_is_left(attempt, based_on)
                note = f"This leaves out the hosts that run {attempt.id} has finished."
                based_on = replace(based_on, limit=True, notes=[note, *based_on.notes])
                request = validate(RunRequest, request.as_given() | {"limit": limit})
        # A refusal is read in the step's environment, so it may name nothing of another.
        with seeing(frozenset({OUTSIDE, self._environment})):
            launch(request, origin, based_on)

    def fail(self, problem: Problem) -> None:
        causes = [self._cause(*each) for each in problem.errors if isinstance(problem, Invalid)]
        message = " ".join(causes) or problem.detail
        db.session.execute(self._while_pending().values(status=StepStatus.FAILED, message=message))
        db.session.commit()

    def _skip(self, why: str) -> None:
        skipped = {"status": StepStatus.SKIPPED, "message": why, "had_no_hosts": True}
        db.session.execute(self._while_pending().values(skipped))
        db.session.commit()

    def _ask_for_approval(self, origin: Origin) -> None:
        terms = terms_of_approval(origin.by, self._environment, self._pipeline)
        request = RunRequest.model_construct(name=self._run_name)
        waiting = Launch(request, None, request, Plan(Job(""), None, []), terms)
        with seeing(frozenset({OUTSIDE, self._environment})):
            store(waiting, origin, BasedOn(is_automatic=True), True, lambda _run: None)

    def _hosts_in(self, output: str) -> list[str]:
        """They are data from a host, so each is a name and never a pattern."""
        if output not in self._outputs.values:
            raise Conflict(
                f"Its limit is the output `{output}`, which no step before it has put out."
            )
        if output in self._outputs.secret:
            raise Conflict(f"Its limit is the output `{output}`, which holds a secret.")
        found = self._outputs.values[output]
        hosts = found.replace(",", " ").split() if isinstance(found, str) else found
        if not (isinstance(hosts, list) and all(each and isinstance(each, str) for each in hosts)):
            raise Conflict(
                f"Its limit is the output `{output}`, which is not a list of host names."
            )
        return hosts

    def _refuse_left_out(self, template: TemplateIn) -> None:
        """Otherwise a default would take the output's place in silence."""
        asked = {self._step.limit_from, *(each.name for each in template.survey)}
        for name in self._too_large - self._step.extra_vars.keys():
            if name in asked or "extra_vars" in template.ask:
                raise Conflict(f"It asks for the output `{name}`, which was too large.")

    def _link(self, run: Run) -> None:
        """In the transaction that stores the run, so that no kill can lose it or start it twice."""
        launched = self._while_pending().values(
            status=StepStatus(run.status),
            run_id=run.id,
            logged_run_id=run.id,
            is_trial=run.apply_pending,
            environment=run.environment,
        )
        if not changed_rows(launched):
            raise Conflict("The pipeline has been stopped.")
        place_pipeline(self._pipeline_id)

    def _while_pending(self) -> sa.Update:
        goes_on = sa.exists().where(Run.id == self._pipeline_id, Run.stop_reason.is_(None))
        mine = {"pipeline_id": self._pipeline_id, "name": self._step.name}
        return sa.update(Step).filter_by(**mine, status=StepStatus.PENDING).where(goes_on)

    def _cause(self, field: str, why: str) -> str:
        if (name := field.removeprefix("extra_vars.")) == field:
            return f"{field}: {why}" if field else why
        if name in self._put_out_by and name not in self._step.extra_vars:
            return f"Its survey refuses the output `{name}` of {self._put_out_by[name]}. {why}"
        if name in self._step.extra_vars or name in self._plan.answers.values:
            return f"Its survey refuses the answer to `{name}`. {why}"
        return f"Its survey needs `{name}`, which no step before it has put out."

"""Deciding what a delivery starts, and keeping a record of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import sqlalchemy as sa
from werkzeug.datastructures import Headers

from webapp.automation.launch.create import launch
from webapp.automation.launch.plan import BasedOn
from webapp.automation.templates.models import Template
from webapp.automation.templates.planning import plan_template
from webapp.automation.templates.schema import WEBHOOK_ANSWERS, TemplateIn, WebhookIn
from webapp.automation.templates.signals import launch_refused
from webapp.automation.templates.store import templates
from webapp.automation.webhooks.models import WebhookDelivery, WebhookOutcome
from webapp.automation.webhooks.order import last_started, later_delivery, later_launch
from webapp.automation.webhooks.push import Push, read_pushes
from webapp.automation.webhooks.senders import authenticate, other_event
from webapp.automation.webhooks.signals import push_arrived
from webapp.core.named.placement import environment_of
from webapp.core.problems import NotFound, NotSignedIn, Problem
from webapp.core.reading.fields import validate
from webapp.core.storage.database import LARGEST_INTEGER, db
from webapp.core.storage.off_loop import by_size, off_loop
from webapp.core.storage.sight import OUTSIDE
from webapp.core.storage.trimming import keep_newest
from webapp.core.web.permissions import Actor, Role
from webapp.resources.projects.sync import default_branch_of
from webapp.rundir.job import Source
from webapp.runs.enqueue import Origin
from webapp.runs.models import Run, Trigger
from webapp.runs.request import RunRequest

_SENDER = Actor("(webhook)", Role.OPERATOR, is_everywhere=True)
_OTHERS_KEPT = 100


class _Raced(Exception):
    """Another delivery has made a run since this one looked."""


def receive(name: str, headers: Headers, body: bytes) -> WebhookDelivery:
    template = templates.find_body(name)
    hook = template.get("webhook") if template else None
    fingerprint = off_loop(authenticate, headers, body, hook["secret"]) if hook else None
    if not fingerprint:
        # One answer for all, so that it does not tell which templates there are.
        raise NotSignedIn("There is no such webhook, or the signature or token is wrong.")
    push_arrived.send(name, read=partial(_pushes_in, headers, body))
    template_id = db.session.scalar(sa.select(Template.id).filter_by(name=name))
    template = templates.find_body(name)
    if not (template_id and template and "webhook" in template):
        raise NotFound("This webhook has just been removed, so the push starts nothing.")
    delivery = _Delivery(template_id, name, template, fingerprint)
    try:
        return delivery.take(headers, body)
    except Problem as problem:
        db.session.rollback()
        about: dict[str, Any] = {
            "origin": Origin(_SENDER, Trigger.WEBHOOK),
            "environment": problem.environment or _environment(name),
        }
        launch_refused.send(name, cause=problem.detail, **about)
        delivery.environment = about["environment"]
        refused = delivery.note(WebhookOutcome.REFUSED, problem.detail)
        if delivery.push is None:
            raise
        return refused  # As a 2xx, since GitLab disables a hook whose deliveries fail.


def _pushes_in(headers: Headers, body: bytes) -> list[Push]:
    with suppress(Problem):  # Taking the delivery says what is wrong with it.
        return [] if other_event(headers) else by_size(len(body), read_pushes, body)
    return []


def list_deliveries(
    template: Template, most: int, before: int = LARGEST_INTEGER
) -> list[WebhookDelivery]:
    key = WebhookDelivery.id
    mine = sa.select(WebhookDelivery).filter_by(template_id=template.id).where(key < before)
    return list(db.session.scalars(mine.order_by(key.desc()).limit(most)))


def _environment(name: str) -> str:
    """In which a push runs the template."""
    template = templates.find(name)
    if template and template.is_pipeline:
        return template.environments[0]
    return environment_of(template.used_with(None)) if template else OUTSIDE


class _Delivery:
    def __init__(self, template_id: int, name: str, body: dict[str, Any], fingerprint: str) -> None:
        self._template_id, self._name = template_id, name
        self._template = validate(TemplateIn, body)
        self._hook = validate(WebhookIn, body["webhook"])
        self._fingerprint = fingerprint
        self.push: Push | None = None
        self.environment = _environment(name)

    def take(self, headers: Headers, body: bytes) -> WebhookDelivery:
        if event := other_event(headers):
            return self.note(WebhookOutcome.IGNORED, f"The event is {event}, not a push.")
        pushes = by_size(len(body), read_pushes, body)
        own = next((s for s in self._projects() if s.git_url and pushes[0].is_to(s.git_url)), None)
        own_ref, self.push = own.ref if own else None, pushes[0]
        has_filter = self._hook.branches or self._hook.tags or own_ref not in (None, "HEAD")
        if own and not (has_filter or pushes[0].default_branch):
            branch = default_branch_of(own, self.environment)
            pushes = [replace(each, default_branch=branch) for each in pushes]
        counting = (p for p in pushes if not p.is_deletion and p.passes(self._hook, own_ref))
        self.push = push = next(counting, pushes[0])
        if push.is_deletion:
            return self.note(WebhookOutcome.IGNORED, f"{push.name} was deleted.")
        if not push.passes(self._hook, own_ref):
            message = f"The webhook does not run for {push.name}. See its `branches` and `tags`."
            return self.note(WebhookOutcome.IGNORED, message)
        while True:
            seen = last_started(self._template_id)
            if ignored := self._as_redelivery() or self._as_outdated(push, own):
                return ignored
            with suppress(_Raced):
                return self._launch(push, own.name if own else None, seen)
            db.session.rollback()

    def note(
        self, outcome: WebhookOutcome, message: str, run_id: int | None = None
    ) -> WebhookDelivery:
        """Record a delivery that starts nothing."""
        db.session.add(row := self._row(outcome, message, run_id))
        mine = WebhookDelivery.template_id == self._template_id
        keep_newest(WebhookDelivery.id, _OTHERS_KEPT, mine, WebhookDelivery.fingerprint.is_(None))
        db.session.commit()
        return row

    def _projects(self) -> Iterator[Source]:
        steps = self._template.steps
        launches = [(templates.body_of(s.template, ""), s.fields) for s in steps if s.template]
        for template, fields in launches or [(self._template, {})]:
            # Inline hosts have no say in which it is, and may be many.
            run = template.request
            saved = run.inventory if isinstance(run.inventory, str) else None
            run = run.model_copy(update={"inventory": saved, "inventory_text": None})
            _, plan = plan_template(template.model_copy(update={"run": run}), {}, fields)
            if plan.job.project:
                yield plan.job.project

    def _as_redelivery(self) -> WebhookDelivery | None:
        same = {"template_id": self._template_id, "fingerprint": self._fingerprint}
        if first := db.session.scalar(sa.select(WebhookDelivery).filter_by(**same)):
            message = f"This is a redelivery of the push that started run {first.run_id}."
            return self.note(WebhookOutcome.IGNORED, message, first.run_id)
        return None

    def _as_outdated(self, push: Push, own: Source | None) -> WebhookDelivery | None:
        if self._template.independent:
            return None
        inventory = self._template.run and self._template.run.inventory
        named = inventory if isinstance(inventory, str) else None
        if own:
            later = later_launch(self._name, named, push, own, self.environment)
        else:
            later = later_delivery(self._template_id, push)
        if later:
            message = f"Run {later} has a later commit. To go back, launch the template or rerun."
            return self.note(WebhookOutcome.IGNORED, message, later)
        return None

    def _launch(self, push: Push, project: str | None, seen: int | None) -> WebhookDelivery:
        """`project` is the one that was pushed to, if it is the template's own."""
        facts = (push.commit, push.ref, push.urls[0] if push.urls else None)
        asked = {question.name for question in self._template.survey}
        answers = {k: v for k, v in zip(WEBHOOK_ANSWERS, facts, strict=True) if k in asked}
        request = validate(RunRequest, {"template": self._name, "extra_vars": answers})
        message = (
            "The run uses the pushed commit."
            if project
            else "The template does not use the pushed repository, so it runs as saved."
        )
        row = self._row(WebhookOutcome.STARTED, message, None)

        def record(run: Run) -> None:
            if last_started(self._template_id) != seen:
                raise _Raced
            row.run_id, row.fingerprint = run.id, self._fingerprint
            db.session.add(row)

        origin = Origin(_SENDER, Trigger.WEBHOOK, on_stored=record)
        launch(request, origin, BasedOn(project=project, commit=push.commit))
        return row

    def _row(self, outcome: WebhookOutcome, message: str, run_id: int | None) -> WebhookDelivery:
        pushed = (
            {name: getattr(self.push, name) for name in ("ref", "commit", "before")}
            if self.push
            else {}
        )
        where = {"template_id": self._template_id, "environment": self.environment or None}
        return WebhookDelivery(outcome=outcome, message=message, run_id=run_id, **where, **pushed)

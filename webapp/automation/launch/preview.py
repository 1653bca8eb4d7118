"""Previewing a run request, under the same rules as its launch."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from flask import Flask

from webapp.automation.launch.gate import needs_approval
from webapp.automation.launch.gate_facts import CurrentFacts
from webapp.automation.launch.plan import BasedOn, plan, with_tree
from webapp.core.problems import Invalid, Problem
from webapp.core.web.permissions import Actor, Permission
from webapp.rundir.events import Event
from webapp.rundir.job import Job
from webapp.runs.enqueue import Origin
from webapp.runs.models import Trigger
from webapp.runs.preview import Preview, follow_preview, preview_from, preview_job
from webapp.runs.request import RunRequest


def preview_request(request: RunRequest, by: Actor) -> Preview:
    return preview_job(job_to_preview(request, by))


def progress_of_preview(app: Flask, job: Job) -> Iterator[dict[str, Any]]:
    """What is installed for it as that happens, and then the preview or why there is none."""
    events: list[Event] = []
    is_installing = False
    # A context of its own, since this outlives its request. It uses no database.
    with app.app_context():
        try:
            for event in follow_preview(job):
                events += [event] if event else []
                is_installing |= bool(event and event.get("built"))
                yield {"text": event.get("text", "") if event and is_installing else ""}
            found = preview_from(events)
        except Problem as problem:
            yield {"status": problem.status, "detail": problem.detail}
        else:
            listed = {name: getattr(found, name) for name in ("plays", "tasks", "tags")}
            yield listed | {"hosts": list(found.hosts)}


def job_to_preview(request: RunRequest, by: Actor) -> Job:
    request = with_tree(request, by)
    planned = plan(request, Origin(by, Trigger.API), BasedOn())
    # Loading a playbook runs its lookups and plugins, and nobody has approved those of a `ref`.
    is_editor = by.can(Permission.RUN_ANYTHING, planned.environment)
    as_real = replace(planned.terms, is_check=False)
    if request.ref and not is_editor and needs_approval(as_real, CurrentFacts()):
        raise Invalid("ref", "This template needs approval, so only its own ref can be previewed.")
    job = planned.plan.job
    if request.tree and job.project:
        job.project.archive = "".join(request.tree.parts)
    return job

"""Whether a template would now send a past run's request somewhere else."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from webapp.automation.launching.rules import PlannedLaunch
from webapp.automation.templates.models import Template, TemplateLaunch, environment_of_step
from webapp.automation.templates.store import templates
from webapp.core.problems import Invalid
from webapp.core.reading.fields import words
from webapp.core.storage.database import db
from webapp.runs.models import Kind, Run, RunHost
from webapp.runs.preview import preview_job
from webapp.runs.steps import steps_of

_MOST_NAMED = 10
_INVENTORY_FIELDS = ("inventory", "inventory_text", "inventory_paths")


class Retargeted(Exception):
    def __init__(self, changes: list[str]) -> None:
        self.changes = changes


def template_at_launch(run: Run) -> dict[str, Any]:
    """Secrets and all. Empty for a run of no template."""
    return db.session.scalar(sa.select(TemplateLaunch.template).filter_by(run_id=run.id)) or {}


def has_the_templates_code(run: Run) -> bool:
    """Rather than code that a launch wrote, or a ref or a commit that it chose."""
    saved = template_at_launch(run)
    return bool(saved) and saved["run"].get("ref") == run.request.get("ref")


def require_same_target(run: Run, planned: PlannedLaunch, accepted: list[str]) -> None:
    """Raise `Retargeted`, unless the reader has accepted just these changes."""
    if run.kind is Kind.PIPELINE:
        return
    if planned.template and (changes := list(_changes(run, planned))) and changes != accepted:
        raise Retargeted(changes)


def require_same_steps(run: Run, accepted: list[str]) -> None:
    """The same, if its template is a pipeline or was one."""
    template = templates.find(run.template) if run.template else None
    if template and (changes := list(_step_changes(run, template))) and changes != accepted:
        raise Retargeted(changes)


def _step_changes(run: Run, template: Template) -> Iterator[str]:
    if run.kind is Kind.PIPELINE and not template.is_pipeline:
        yield "The template is no longer a pipeline."
    earlier = {step.name: step for step in steps_of(run.id)}
    for step in template.seen.get("steps", []):
        if not (was := earlier.get(name := step["name"])):
            yield f"The step {name} is new."
            continue
        before, after = _target(was.inventory, {}), _target(step.get("inventory"), {})
        if (ran := db.session.get(Run, was.run_id or 0)) and was.template == step["template"]:
            now = templates.find(was.template)
            before = _target(was.inventory, template_at_launch(ran))
            after = _target(step.get("inventory"), now.seen if now else {})
        before |= {"template": was.template, "environment": was.environment or ""}
        after |= {"template": step["template"], "environment": environment_of_step(step)}
        for what in before:
            if before[what] != after[what]:
                yield _changed(f"The {what} of the step {name}", before[what], after[what])


def _target(chosen_inventory: str | None, template: dict[str, Any]) -> dict[str, str]:
    run = template.get("run", {})
    inventory = chosen_inventory or run.get("inventory", "")
    return {
        "inventory": inventory if isinstance(inventory, str) else "the template's own",
        "host pattern": ",".join(words(run.get("hosts"))),
        "limit": ",".join(words(run.get("limit"))),
    }


def _changes(run: Run, planned: PlannedLaunch) -> Iterator[str]:
    if run.environment != planned.environment:
        yield _changed("The environment", run.environment, planned.environment)
    was = template_at_launch(run)
    now: dict[str, Any] = planned.template.as_given() if planned.template else {}
    if not was or was == now | {"webhook": None}:
        return
    named = list(_named_changes(run, was["run"], now["run"], planned))
    yield from named
    if not named:
        yield from _new_hosts(run, planned)


def _named_changes(
    run: Run, was: dict[str, Any], now: dict[str, Any], planned: PlannedLaunch
) -> Iterator[str]:
    old, new = run.request.get("inventory"), planned.whole.inventory
    if isinstance(old, str) or isinstance(new, str):
        if old != new:
            names = (each if isinstance(each, str) else "the template's own" for each in (old, new))
            yield _changed("The inventory", *names)
    elif any(was.get(name) != now.get(name) for name in _INVENTORY_FIELDS):
        yield "The inventory in the template has been edited."
    for name, label in (("hosts", "The host pattern"), ("limit", "The limit")):
        before, after = (",".join(words(each.get(name))) for each in (was, now))
        if before != after:
            yield _changed(label, before, after)


def _new_hosts(run: Run, planned: PlannedLaunch) -> Iterator[str]:
    """A play or a variable may name hosts too, which only Ansible can tell.

    It loads the run's code for that. A run that has had hosts has loaded that code before.
    """
    had = set(db.session.scalars(sa.select(RunHost.host).filter_by(run_id=run.id)))
    try:
        new = sorted(preview_job(planned.plan.job).hosts.keys() - had) if had else []
    except Invalid:
        yield "The template has been edited, and its hosts cannot be listed beforehand."
        return
    if new:
        more = f" and {len(new) - _MOST_NAMED} more" if new[_MOST_NAMED:] else ""
        yield f"It now reaches hosts that it did not: {', '.join(new[:_MOST_NAMED])}{more}."


def _changed(what: str, before: str | None, after: str | None) -> str:
    return f"{what} was {before or 'none'}, and is now {after or 'none'}."

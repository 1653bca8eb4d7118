"""Whether a template would now send a past run's request somewhere else."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from webapp.automation.launching.rules import PlannedLaunch
from webapp.automation.templates.models import TemplateLaunch
from webapp.core.problems import Invalid
from webapp.core.reading.fields import words
from webapp.core.storage.database import db
from webapp.runs.models import Run, RunHost
from webapp.runs.preview import preview_job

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
    if planned.template and (changes := list(_changes(run, planned))) and changes != accepted:
        raise Retargeted(changes)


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

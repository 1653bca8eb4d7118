from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from webapp.automation.templates.step_graph import needs_of, steps_before
from webapp.core.named.models import NamedThing
from webapp.core.named.placement import environment_of
from webapp.core.named.uses import in_sight, uses_of
from webapp.core.storage.database import Model, db
from webapp.core.storage.encryption import Sealed
from webapp.core.storage.sight import current_sight, seeing_everything
from webapp.runs.models import of_run


class Template(NamedThing):
    __tablename__ = "templates"

    launchers: Mapped[list[str] | None] = mapped_column(index=True)
    """As in its body. Every request reads these."""

    @classmethod
    def combinations(cls, name: str, shown: dict[str, Any], uses: set[str]) -> list[set[str]]:
        if steps := shown.get("steps"):
            return [_used_by_step(each) for each in steps if each.get("template")]
        choices = set(inventory_paths(shown))
        return [uses - choices | {each} for each in choices] or [uses]

    @property
    def title(self) -> str:
        return str(self.masked.get("title", self.name))

    @property
    def is_pipeline(self) -> bool:
        return bool(self.masked.get("steps"))

    def used_with(self, inventory: str | None) -> set[str]:
        """The paths of what a launch uses that chooses this inventory, or none."""
        if not (choices := inventory_paths(self.masked)):
            return uses_of(self.path)
        chosen = inventory or self.masked["run"].get("inventory")
        return uses_of(self.path).difference(choices) | {f"inventories/{chosen}"}

    @property
    def visible_to_reader(self) -> dict[str, Any]:
        if len(self.environments) == 1:
            return self.masked
        if self.is_pipeline:
            return self.masked | {"steps": _in_sight(self.masked["steps"])}
        names = [path.partition("/")[2] for path in in_sight(inventory_paths(self.masked))]
        run = {k: v for k, v in self.masked["run"].items() if k != "inventory" or v in names}
        return self.masked | {"inventories": names, "run": run}


def environment_of_step(step: dict[str, Any], steps: list[dict[str, Any]]) -> str:
    """One with no template is in the first environment of the steps after it, or else of all."""
    if step.get("template"):
        return environment_of(_used_by_step(step))
    needs = needs_of(steps)
    real = [each for each in steps if each.get("template")]
    later = [each for each in real if step["name"] in steps_before(each["name"], needs)]
    return next(filter(None, (environment_of_step(each, steps) for each in later or real)), "")


def _used_by_step(step: dict[str, Any]) -> set[str]:
    with seeing_everything():
        template = db.session.scalar(sa.select(Template).filter_by(name=step["template"]))
    used = template.used_with(step.get("inventory")) if template else set()
    # Its template may have stopped asking for that inventory. The step still names it.
    own = {f"inventories/{step['inventory']}"} if step.get("inventory") else set()
    return used if environment_of(used) else used | own


def _in_sight(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    sight = current_sight()
    seen = {s["name"] for s in steps if sight is None or environment_of_step(s, steps) in sight}
    if len(seen) == len(steps):
        return steps
    needs = needs_of(steps)
    return [
        {name: value for name, value in step.items() if name not in ("edges", "group_of")}
        | {"needs": [name for name in needs[step["name"]] if name in seen]}
        for step in steps
        if step["name"] in seen
    ]


def inventory_paths(shown: dict[str, Any]) -> list[str]:
    """The paths of the inventories that a launch may choose."""
    return [f"inventories/{each}" for each in shown.get("inventories", [])]


class TemplateLaunch(Model):
    """What a run of a template has beyond other runs."""

    __tablename__ = "template_launches"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    template: Mapped[dict[str, Any]] = mapped_column(Sealed, deferred=True)
    """The template as it was at the launch, without its webhook."""
    is_own_ref: Mapped[bool] = mapped_column(default=False, server_default="0")
    """Whether the run is known to have the code of the template's own ref."""

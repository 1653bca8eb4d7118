from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.named.models import NamedThing
from webapp.core.named.uses import in_sight, uses_of
from webapp.core.storage.database import Model
from webapp.core.storage.encryption import Sealed
from webapp.runs.models import of_run


class Template(NamedThing):
    __tablename__ = "templates"

    @classmethod
    def combinations(cls, name: str, shown: dict[str, Any], uses: set[str]) -> list[set[str]]:
        choices = set(inventory_paths(shown))
        return [uses - choices | {each} for each in choices] or [uses]

    def used_with(self, inventory: str | None) -> set[str]:
        """The paths of what a launch uses that chooses this inventory, or none."""
        if not (choices := inventory_paths(self.shown)):
            return uses_of(self.path)
        chosen = inventory or self.shown["run"].get("inventory")
        return uses_of(self.path).difference(choices) | {f"inventories/{chosen}"}

    @property
    def seen(self) -> dict[str, Any]:
        if len(self.environments) == 1:
            return self.shown
        names = [path.partition("/")[2] for path in in_sight(inventory_paths(self.shown))]
        run = {k: v for k, v in self.shown["run"].items() if k != "inventory" or v in names}
        return self.shown | {"inventories": names, "run": run}


def inventory_paths(shown: dict[str, Any]) -> list[str]:
    """Of those that a launch may choose."""
    return [f"inventories/{each}" for each in shown.get("inventories", [])]


class TemplateLaunch(Model):
    """What a run of a template has beyond other runs."""

    __tablename__ = "template_launches"

    run_id: Mapped[int] = mapped_column(of_run(), primary_key=True)
    template: Mapped[dict[str, Any]] = mapped_column(Sealed, deferred=True)
    """The template as it was at the launch, without its webhook."""

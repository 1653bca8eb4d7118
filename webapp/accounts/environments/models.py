from typing import Any

from webapp.core.named.models import NamedThing
from webapp.core.named.placement import ENVIRONMENTS


class Environment(NamedThing):
    """An environment has no secrets, so `masked` is its whole body."""

    __tablename__ = ENVIRONMENTS

    @classmethod
    def combinations(cls, name: str, shown: dict[str, Any], uses: set[str]) -> list[set[str]]:
        return [{f"{ENVIRONMENTS}/{name}"}]

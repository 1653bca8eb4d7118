"""A scope is an environment's name, or `OUTSIDE`. Rows about hosts have their run's."""

from collections.abc import Collection

import sqlalchemy as sa

from webapp.core.storage.database import db
from webapp.core.storage.sight import OUTSIDE, current_sight
from webapp.history.models import HostVisit
from webapp.runs.models import Run, RunHost


def scopes_in_sight() -> list[str]:
    """An admin's are those that have runs, so they include those of deleted environments."""
    if (sight := current_sight()) is not None:
        return sorted(sight)
    first = sa.select(sa.func.min(Run.environment).label("name")).cte(recursive=True)
    later = sa.select(sa.func.min(Run.environment)).where(Run.environment > first.c.name)
    names = first.union_all(sa.select(later.scalar_subquery()).where(first.c.name.is_not(None)))
    return [OUTSIDE, *filter(None, db.session.scalars(sa.select(names)))]


def move_hosts(run_ids: Collection[int]) -> None:
    """For runs that have moved to another scope. The caller commits."""
    listed = sa.func.json_each(sa.literal(list(run_ids), sa.JSON)).table_valued("value")
    for model in (RunHost, HostVisit):
        scope = sa.select(Run.environment).where(Run.id == model.run_id).scalar_subquery()
        theirs = sa.update(model).where(model.run_id.in_(sa.select(listed.c.value)))
        db.session.execute(theirs.values(scope=scope))

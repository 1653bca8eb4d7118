"""The list of runs, by its filters and by the text in them."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import Field

from webapp.core.storage.database import db
from webapp.history.passages import SearchText
from webapp.history.search import search
from webapp.runs.find import RunFilter, filter_conditions, id_range, list_runs
from webapp.runs.models import Run, RunHost
from webapp.runs.show import HitOut


class RunSearch(RunFilter):
    q: SearchText | None = Field(None, description="Text in the name, tasks, hosts or output.")


class RunListQuery(RunSearch):
    brief: bool = Field(False, description="Leave `request`, `recap` and the outputs empty.")


def find_runs(wanted: RunSearch) -> tuple[Sequence[Run], dict[int, HitOut]]:
    """The runs as `list_runs` gives them, and by their ids where `q` was found."""
    if not wanted.q:
        return list_runs(wanted), {}
    conditions = filter_conditions(wanted)
    if wanted.host:
        conditions.append(sa.exists().where(RunHost.run_id == Run.id, RunHost.host == wanted.host))
    _, before = id_range(wanted)
    hits = search(wanted.q, conditions, before, wanted.per_page + 1, wanted.host)
    found = sa.select(Run).where(Run.id.in_(hits)).order_by(Run.id.desc())
    return db.session.scalars(found).all(), hits


def without_listed_steps(runs: Sequence[Run], hits: dict[int, HitOut]) -> list[Run]:
    """A pipeline's row stands for its steps, but cannot show where text was found in one."""
    listed = {run.id for run in runs}
    return [run for run in runs if run.parent not in listed or run.id in hits]

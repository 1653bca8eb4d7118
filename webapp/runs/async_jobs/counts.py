"""How many of a run's async jobs have each status."""

from collections.abc import Collection

import sqlalchemy as sa
from pydantic import Field

from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Out
from webapp.runs.async_jobs.models import AsyncJob


class AsyncCounts(Out):
    running: int = Field(0, description="Those that are still going on.")
    finished: int = Field(0, description="Those that ended well.")
    failed: int = Field(0, description="Those that ended with a failure.")
    lost: int = Field(0, description="Those whose outcome cannot be learned.")


def count_async_jobs(run_ids: Collection[int]) -> dict[int, AsyncCounts]:
    """By run id. A run that has none is left out."""
    by_status = (
        sa.select(AsyncJob.run_id, AsyncJob.status, sa.func.count())
        .where(AsyncJob.run_id.in_(run_ids))
        .group_by(AsyncJob.run_id, AsyncJob.status)
    )
    counts: dict[int, AsyncCounts] = {}
    for run_id, status, count in db.session.execute(by_status):
        setattr(counts.setdefault(run_id, AsyncCounts()), status, count)
    return counts

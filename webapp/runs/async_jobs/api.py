from typing import Any

import sqlalchemy as sa

from webapp.core.storage.database import db
from webapp.core.web.api_blueprint import Api, Out, Time, answers
from webapp.core.web.paging import AfterKey, Page, page_of
from webapp.core.web.permissions import Permission, requires
from webapp.rundir.vocabulary import AsyncStatus, Status
from webapp.runs.async_jobs.counts import AsyncCounts, count_async_jobs
from webapp.runs.async_jobs.models import AsyncJob
from webapp.runs.find import get_run
from webapp.runs.stream.responses import check_room
from webapp.runs.stream.waiting import WaitQuery, wait_until

api = Api("async_jobs")


class JobsQuery(AfterKey, WaitQuery):
    pass


class AsyncJobOut(Out):
    host: str
    jid: str
    task: str
    status: AsyncStatus
    result: dict[str, Any] | None
    checked_at: Time | None


@api.get("/runs/<int:run_id>/async-jobs")
@requires(Permission.READ_RUNS)
@answers(dict.fromkeys((200, 202, 424), Page[AsyncJobOut]))
def index(run_id: int, query: JobsQuery) -> tuple[Page[AsyncJobOut], int]:
    """List a run's async jobs, or wait for the run and all of them.

    With `fail`, the answer is 424 unless the run succeeded and every job has finished well.
    """

    def look() -> tuple[Status, AsyncCounts]:
        return get_run(run_id).status, count_async_jobs([run_id]).get(run_id, AsyncCounts())

    def is_over() -> bool:
        run_status, counts = look()
        return run_status.ended and not counts.running

    if query.wait:
        check_room()
        wait_until(run_id, is_over, query.wait)
    run_status, counts = look()
    status = 200 if query.wait is None or (run_status.ended and not counts.running) else 202
    went_well = run_status is Status.SUCCESSFUL and not counts.running + counts.failed + counts.lost
    mine = sa.select(AsyncJob).where(AsyncJob.run_id == run_id, AsyncJob.id > query.after)
    jobs = db.session.scalars(mine.order_by(AsyncJob.id).limit(query.per_page + 1)).all()
    page = page_of(jobs, query, lambda job: job.id, AsyncJobOut.model_validate)
    return page, 424 if query.fail and not went_well else status

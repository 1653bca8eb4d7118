from typing import Any

import sqlalchemy as sa

from webapp.async_jobs.models import AsyncJob
from webapp.rundir.vocabulary import AsyncStatus, Status
from webapp.runs.find import get_run
from webapp.runs.replies import WaitQuery
from webapp.runs.show import show_run
from webapp.storage.database import db
from webapp.stream.responses import check_room
from webapp.stream.waiting import wait_until
from webapp.web.api import Api, Out, Time, answers
from webapp.web.paging import AfterKey, Page, page_of
from webapp.web.permissions import Permission, requires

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

    def is_over() -> bool:
        run = show_run(get_run(run_id))
        return run.status.ended and not run.async_jobs.running

    if query.wait:
        check_room()
        wait_until(is_over, query.wait)
    run = show_run(get_run(run_id))
    counts = run.async_jobs
    status = 200 if query.wait is None or (run.status.ended and not counts.running) else 202
    went_well = run.status is Status.SUCCESSFUL and not counts.running + counts.failed + counts.lost
    mine = sa.select(AsyncJob).where(AsyncJob.run_id == run_id, AsyncJob.id > query.after)
    jobs = db.session.scalars(mine.order_by(AsyncJob.id).limit(query.per_page + 1)).all()
    page = page_of(jobs, query, lambda job: job.id, AsyncJobOut.model_validate)
    return page, 424 if query.fail and not went_well else status

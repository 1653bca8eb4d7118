"""Keeping the record of async jobs in step with a run's results."""

from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from webapp.core.storage.database import db
from webapp.rundir.events import Event
from webapp.rundir.vocabulary import AsyncStatus
from webapp.runs.async_jobs.models import AsyncJob
from webapp.runs.models import RunSecrets


def note_jobs(run_id: int, result: Event) -> None:
    """Record the jobs that a result starts, or whose end the playbook itself has seen."""
    time = datetime.fromisoformat(result["time"])
    for mention in result["async_jobs"]:
        same = sa.select(AsyncJob).filter_by(run_id=run_id, jid=mention["jid"])
        # A status check may be delegated, so a job's id counts for more than its host.
        job = db.session.scalar(same.order_by(AsyncJob.host != result["host"]).limit(1))
        if "seconds" in mention and (job is None or job.host != result["host"]):
            job = AsyncJob(
                run_id=run_id,
                host=result["host"],
                jid=mention["jid"],
                task=result["task"],
                status=AsyncStatus.RUNNING,
                started_at=time,
                deadline=time + timedelta(seconds=mention["seconds"]),
                next_check_at=time,
                connection=result.get("poll"),
            )
            db.session.add(job)
        if job and job.status is AsyncStatus.RUNNING:
            job.checked_at = time
            if (status := AsyncStatus(mention["status"])) is not AsyncStatus.RUNNING:
                settle(job, status, _body_of(result, mention))


def _body_of(result: Event, mention: dict[str, Any]) -> dict[str, Any]:
    """The part of a result that is about one job, unless a size limit has cut it away."""
    body: dict[str, Any] = result["result"]
    if mention["item"] is None:
        return body
    items = body.get("results", [])[mention["item"] :]
    return items[0] if items and isinstance(items[0], dict) else {}


def settle(job: AsyncJob, status: AsyncStatus, result: dict[str, Any]) -> None:
    job.status, job.result = status, result
    job.next_check_at = job.connection = None


def drop_job_unless_polling(run_id: int) -> None:
    """An ended run's logins are kept only for as long as its async jobs need them."""
    polling = sa.exists().where(AsyncJob.run_id == run_id, AsyncJob.next_check_at.is_not(None))
    mine = sa.update(RunSecrets).where(RunSecrets.run_id == run_id, ~polling)
    db.session.execute(mine.values(job=None, answer=None))

import shutil

import sqlalchemy as sa

from webapp.core.background import Chore, EachInParallel
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.rundir.job import Job
from webapp.runs.async_jobs.polling import poll_run, runs_to_poll
from webapp.runs.models import Run, RunSecrets


def _remove_unneeded_folders() -> None:
    # Listed first, so that a folder made after the query is not taken for an abandoned one.
    if not (folders := list(settings().paths.async_jobs.glob("*"))):
        return
    live = sa.select(RunSecrets.job).join(Run).where(RunSecrets.job.is_not(None))
    jobs = db.session.scalars(live.where(Run.started_at.is_not(None)))
    needed = {Job.from_json(job).async_folder_name for job in jobs if job}
    for folder in folders:
        if folder.name not in needed:
            shutil.rmtree(folder, ignore_errors=True)


_polls = EachInParallel("async poll of run", poll_run, threads=3)


def _poll_due_jobs() -> None:
    if settings().max_runs:
        _polls.start(runs_to_poll())


chores = [
    Chore("async polling", every=1.0, work=_poll_due_jobs),
    Chore("removal of async folders", every=5.0, work=_remove_unneeded_folders),
]

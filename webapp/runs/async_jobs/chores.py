from webapp.core.background import Chore, EachInParallel
from webapp.core.settings import settings
from webapp.runs.async_jobs.polling import poll_run, runs_to_poll
from webapp.runs.async_jobs.sandbox_folders import remove_unneeded_folders

_polls = EachInParallel("async poll of run", poll_run, threads=3)


def _poll_due_jobs() -> None:
    if settings().max_runs:
        _polls.start(runs_to_poll())


chores = [
    Chore("async polling", every=1.0, work=_poll_due_jobs),
    Chore("removal of async folders", every=5.0, work=remove_unneeded_folders),
]

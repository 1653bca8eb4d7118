from webapp.async_jobs.polling import poll_run, runs_to_poll
from webapp.async_jobs.sandbox_folders import remove_unneeded_folders
from webapp.background import Chore, EachInParallel
from webapp.settings import settings

_polls = EachInParallel("async poll of run", poll_run, threads=3)


def _poll_due_jobs() -> None:
    if settings().max_runs:
        _polls.start(runs_to_poll())


chores = [
    Chore("async polling", every=1.0, work=_poll_due_jobs),
    Chore("removal of async folders", every=5.0, work=remove_unneeded_folders),
]

"""Starting the side jobs that wait in the instance's `jobs` folder, a few at a time."""

import time
from contextlib import suppress

from cryptography.fernet import InvalidToken

from webapp.core.settings import settings
from webapp.core.side_jobs import order_file
from webapp.core.storage.encryption import unseal
from webapp.engine.executors import Executor, settle_if_lost
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir


class SideJobs:
    def __init__(self, executor: Executor) -> None:
        self.running = 0
        self._executor = executor

    def advance(self) -> None:
        self.running = 0
        # Oldest first, so the running ones are counted before any more are started.
        for path in sorted(settings().paths.side_jobs.iterdir()):
            # Whoever asked for a job removes its folder, at any moment.
            with suppress(FileNotFoundError):
                self._advance(RunDir(path))

    def _advance(self, directory: RunDir) -> None:
        order = order_file(directory)
        if directory.lock.exists() and self._executor.is_alive(directory):
            self.running += 1
        elif time.time() - directory.path.stat().st_mtime > 3 * settings().side_job_timeout:
            directory.remove()
        elif directory.lock.exists():
            self._settle(directory)
        elif order.exists() and self.running < settings().max_side_jobs:
            try:
                job = Job.from_json(unseal(order.read_bytes()))
            except InvalidToken:  # Sealed under a key that has since been rotated away.
                self._settle(directory)
            else:
                self._executor.start(directory, job)
                self.running += 1
            order.unlink()

    def _settle(self, directory: RunDir) -> None:
        settle_if_lost(self._executor, directory, "Its worker was lost.")

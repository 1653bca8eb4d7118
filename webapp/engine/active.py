"""The runs that have been handed to a worker: following each one, and settling it."""

import logging
import shutil
import tempfile
import time
from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from webapp.core.named.uses import uses_of
from webapp.core.settings import settings
from webapp.core.storage.database import changed_rows, db, now
from webapp.engine.executors import Executor
from webapp.engine.ingest import end_run, ingest_batch, is_cut_off_by_upgrade
from webapp.rundir.events import READ_BYTES, Event, end_event
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import UNENDED, Reason, Status
from webapp.runs.kept_files.storing import store_more_files
from webapp.runs.models import Kind, Run, RunSecrets
from webapp.runs.passwords.for_run import lend_passwords

log = logging.getLogger(__name__)

_MOST_FALSE_STARTS = 3
_MOST_FAULTS = 5
_RETRY_SECONDS = 1.0
_LOOK_SECONDS = 2.0
_LOST = "The run's worker was killed, or its machine restarted. The events up to then are kept."


@dataclass
class ActiveRun:
    id: int
    directory: RunDir
    executor: Executor
    offset: int
    faults: int = 0
    retry_at: float = 0.0


class ActiveRuns:
    def __init__(self, executor: Executor) -> None:
        self.runs: dict[int, ActiveRun] = {}
        self.is_behind = False
        """Whether an event file has more to read at once."""
        self._executor = executor
        self._recovered = False
        self._false_starts: Counter[int] = Counter()
        self._looked_at = time.monotonic()

    def start(self, run_id: int) -> None:
        """Claim a queued run and hand it to a worker."""
        queued = sa.update(Run).filter_by(id=run_id, status=Status.QUEUED, stop_reason=None)
        claimed = changed_rows(
            queued.values(status=Status.RUNNING, reason=None, message=None, started_at=now())
        )
        db.session.commit()
        if not claimed:
            return
        active = self._follow(run_id)
        if active.directory.started.exists():
            return  # It has started before: the database was restored to an older state.
        try:
            job = _job_of(run_id)
            active.directory.create()
            log.info("run=%d starts", run_id)
            active.executor.start(active.directory, job)
        except (OSError, sa.exc.OperationalError):
            # The machine's trouble must not count against the run. Queueing it again adds one.
            self._false_starts[run_id] -= 1
            active.retry_at = time.monotonic() + _RETRY_SECONDS
            raise

    def advance(self) -> bool:
        """Take in new events, and settle runs whose worker has gone. True if a slot came free."""
        if not self._recovered:
            self._recover()
        self.is_behind = False
        before = len(self.runs)
        for active in list(self.runs.values()):
            if time.monotonic() >= active.retry_at:
                try:
                    self._advance(active)
                except Exception as error:
                    db.session.rollback()
                    self._note_fault(active, error)
        return len(self.runs) < before

    def is_due_a_look(self) -> bool:
        """The fallback for a wake-up that was missed."""
        return time.monotonic() - self._looked_at > _LOOK_SECONDS

    def pass_on_requests(self) -> None:
        """Carry out the cancels, pauses and answers that the web side has stored."""
        self._looked_at = time.monotonic()
        stopping = sa.select(Run).where(Run.status.in_(UNENDED), Run.stop_reason.is_not(None))
        for run in db.session.scalars(stopping).all():
            if active := self.runs.get(run.id):
                active.executor.cancel(active.directory)
            elif not (run.kind is Kind.PIPELINE and run.started_at):  # That waits for its steps.
                end_run(run, stopped_without_worker(run))
        halting = sa.select(Run.id, Run.halt).where(Run.id.in_(self.runs), Run.halt.is_not(None))
        for run_id, halt in db.session.execute(halting).all():
            if halt:
                self.runs[run_id].executor.halt(self.runs[run_id].directory, halt)
        answered = sa.select(RunSecrets.run_id, RunSecrets.answer).where(
            RunSecrets.run_id.in_(self.runs), RunSecrets.answer.is_not(None)
        )
        for run_id, given in db.session.execute(answered).all():
            active = self.runs[run_id]
            # Cleared only afterwards: a worker ignores an answer that it gets twice.
            if given and active.executor.answer(active.directory, given["id"], given["answer"]):
                db.session.execute(
                    sa.update(RunSecrets).filter_by(run_id=run_id).values(answer=None)
                )
                db.session.commit()

    def _recover(self) -> None:
        claimed = sa.select(Run.id).where(
            Run.status.in_(UNENDED), Run.started_at.is_not(None), Run.kind != Kind.PIPELINE
        )
        for run_id in db.session.scalars(claimed).all():
            log.info("run=%d is taken up again", run_id)
            self._follow(run_id)
        # The last engine may have died between its final commit and removing the directory.
        left = [int(path.name) for path in settings().paths.runs.iterdir() if path.name.isdigit()]
        ended = sa.select(Run.id).where(Run.id.in_(left), Run.status.not_in(UNENDED))
        for run_id in db.session.scalars(ended):
            settings().paths.run_dir(run_id).remove()
        self._recovered = True

    def _follow(self, run_id: int) -> ActiveRun:
        offset = db.session.execute(sa.select(Run.stored_bytes).filter_by(id=run_id)).scalar_one()
        active = ActiveRun(run_id, settings().paths.run_dir(run_id), self._executor, offset)
        self.runs[run_id] = active
        return active

    def _advance(self, active: ActiveRun) -> None:
        if store_more_files(active.id, active.directory):
            self.is_behind = True
            return
        # Asked before reading: a worker that was dead by then has written all that it ever will.
        is_alive = active.executor.is_alive(active.directory)
        offset = ingest_batch(active.id, active.directory, active.offset)
        read, active.offset, active.faults = offset - active.offset, offset, 0
        if is_alive and not read:
            return
        run = db.session.get_one(Run, active.id)
        if run.status.ended:
            self._forget(active)
        elif read:
            self.is_behind |= not is_alive or read > READ_BYTES
        elif run.stop_reason is Reason.WORKER_LOST:
            end_run(run, stopped_without_worker(run))
            self._forget(active)
        elif is_cut_off_by_upgrade(run.id, active.directory, active.offset):
            active.directory.rewind(active.offset)
            self._queue_again(active, run)
        elif run.last_seq or active.directory.started.exists():
            active.executor.clean_up_lost(active.directory)
            end_run(run, end_event(Status.ERROR, Reason.WORKER_LOST, _LOST))
            self._forget(active)
        else:
            self._queue_again(active, run)

    def _queue_again(self, active: ActiveRun, run: Run) -> None:
        """Only if Ansible has not run."""
        if self._false_starts[run.id] + 1 >= _MOST_FALSE_STARTS and _has_disk_space():
            message = f"No worker could start this run. {_last_words(active.directory)}"
            end_run(run, end_event(Status.ERROR, Reason.INTERNAL, message))
            self._forget(active)
            return
        log.info("run=%d had not started, and is queued again", run.id)
        run.status, run.started_at = Status.QUEUED, None
        db.session.commit()
        self._false_starts[run.id] += 1
        del self.runs[run.id]

    def _forget(self, active: ActiveRun) -> None:
        active.directory.remove()
        del self.runs[active.id]
        self._false_starts.pop(active.id, None)

    def _note_fault(self, active: ActiveRun, error: Exception) -> None:
        """Trouble with one run must not hold up the others."""
        active.retry_at = time.monotonic() + _RETRY_SECONDS
        if isinstance(error, sa.exc.OperationalError):
            log.error("run=%d cannot be stored for now: %s", active.id, error.orig)
            return
        log.error("run=%d cannot be stored", active.id, exc_info=error)
        active.faults += 1
        if active.faults >= _MOST_FAULTS:
            active.executor.cancel(active.directory)
            kept = active.directory.path.with_suffix(".unreadable")
            message = f"The run's events cannot be stored ({error!r}). They are kept in {kept}."
            run = db.session.get_one(Run, active.id, populate_existing=True)
            end_run(run, end_event(Status.ERROR, Reason.INTERNAL, message))
            del self.runs[active.id]
            active.directory.path.rename(kept)


def _job_of(run_id: int) -> Job:
    """The stored job, with what was not yet known at the launch."""
    mine = sa.select(RunSecrets.job, Run.user, Run.project).join(Run).where(Run.id == run_id)
    text, user, project = db.session.execute(mine).one()
    job = Job.from_json(text or "")
    job.run_id, job.run_url, job.user = run_id, settings().run_url(run_id), user
    inventories = (each for each in uses_of(f"runs/{run_id}") if each.startswith("inventories/"))
    lend_passwords(job, project, next(inventories, "").partition("/")[2] or None)
    return job


def stopped_without_worker(run: Run) -> Event:
    if run.stop_reason is Reason.WORKER_LOST:
        message = "The run had not ended when the backup was taken, so its outcome is unknown."
        return end_event(Status.ERROR, Reason.WORKER_LOST, message)
    if run.stop_reason is Reason.APPROVAL:
        return end_event(Status.TIMEOUT, Reason.APPROVAL, run.message)
    if run.stop_reason in (Reason.STALE, Reason.SUPERSEDED, Reason.LAUNCHER_GONE):
        return end_event(Status.CANCELED, run.stop_reason, run.message)
    verb = "Rejected" if run.stop_reason is Reason.REJECTED else "Canceled"
    return end_event(Status.CANCELED, run.stop_reason, f"{verb} by {run.stopped_by}.")


def _has_disk_space() -> bool:
    folders = (settings().paths.runs, tempfile.gettempdir())
    return all(shutil.disk_usage(folder).free > 1 << 20 for folder in folders)


def _last_words(directory: RunDir) -> str:
    try:
        return directory.worker_log.read_text(errors="replace").strip().rpartition("\n")[2]
    except OSError:
        return "The server's log has the cause."

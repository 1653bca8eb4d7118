"""The worker's main loop: it enforces cancel and timeouts, passes answers on, and ends the run."""

import json
import os
import select
import signal
import socket
import threading
import time
import traceback
from contextlib import suppress
from typing import Any

from webapp import __version__
from webapp.common import fifo
from webapp.common.sockets import send_message
from webapp.common.time_in_words import time_in_words
from webapp.rundir.events import Event, end_event
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import EventType, Reason, Status
from webapp.worker import cache_upkeep, processes
from webapp.worker.answers import as_answered
from webapp.worker.cannot_run import CannotRun
from webapp.worker.execution import Execution
from webapp.worker.forking.forked_ansible import ForkedAnsible
from webapp.worker.halting import Halting
from webapp.worker.recorder import Recorder
from webapp.worker.scratch import Scratch
from webapp.worker.verdict import with_remarks

_SWEEP_SECONDS = 10.0
_CANCELED = end_event(Status.CANCELED, Reason.USER, "The run was canceled.")


class Supervisor:
    def __init__(
        self,
        directory: RunDir,
        job: Job,
        scratch: Scratch,
        forks: ForkedAnsible | None,
        engine: socket.socket,
    ) -> None:
        self._directory = directory
        self._job = job
        self._scratch = scratch
        self._engine = engine
        self._inbox = fifo.listen(directory.inbox)
        self._unread = b""
        self._recorder = Recorder(directory, job)
        self._execution = Execution(
            directory, job, scratch, forks, self._recorder, self._ask, self._arrive, self._finish
        )
        self._halting = Halting(scratch, self._tell, lambda: self._send(""))
        self._arrivals: list[dict[str, Any]] = []
        self._ansible: socket.socket | None = None
        self._prompt: Event | None = None
        self._asked_at = time.monotonic()
        self._started_at = time.monotonic() - job.spent_seconds
        self._finished = threading.Event()
        self._stopped: Event | None = None
        self._uncached: list[str] = []
        self._wakeup, self._waker = os.pipe()

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._stop_for_signal())
        self._directory.mark_started(self._scratch.path)
        started: Event = {"type": EventType.STATUS, "status": Status.RUNNING, "reason": None}
        # A project's runtime tells its own version, once it is built.
        job = self._job
        if not (job.prepare_only or (job.project and job.project.python_requirements)):
            started["ansible_version"] = self._execution.workspace.runtime.ansible_version
        self._recorder.record(started | {"sandboxed": bool(job.sandbox)})
        if self._directory.canceled.exists():
            self._stopped = _CANCELED
        else:
            self._supervise()
        self._clean_up()
        self._uncached, lost = cache_upkeep.read_lacking(self._scratch), self._name_lost_files()
        self._scratch.remove()
        self._execution.keep_files()
        end = self._stopped or self._execution.verdict.end(self._execution.rc)
        # A copy, since Ansible's last reports may still be arriving in another thread.
        due = {host: names for host, names in self._execution.handlers_due.copy().items() if names}
        lost = self._recorder.masker.text(lost) if end["status"] == Status.SUCCESSFUL else ""
        message = with_remarks(end["message"], lost, due)
        unfinished = {"interrupted": self._execution.running_tasks.listed(), "handlers_due": due}
        self._recorder.record(
            end | {"message": message} | unfinished | self._execution.final_outputs()
        )

    def prepare_for_later_runs(self) -> None:
        """Once the run has ended, so that nobody waits for it."""
        workspace = self._execution.workspace
        python, _, folder = workspace.runtime
        cache_upkeep.fill_cache(self._job, self._uncached, python, folder)
        workspace.make_spare_copies()

    def _name_lost_files(self) -> str:
        if lost := self._execution.lost_files():
            self._recorder.record({"type": EventType.OUTPUT, "text": f"{lost}\n"})
        return lost

    def _supervise(self) -> None:
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(self._scratch.control))
        listener.listen()
        threading.Thread(target=self._execute, daemon=True).start()
        reaper = processes.OrphanReaper()
        sources = [self._inbox, self._wakeup, listener.fileno()]
        while not self._finished.is_set() and not self._stopped:
            ready, _, _ = select.select(sources, [], [], self._check_deadlines())
            if listener.fileno() in ready:
                sources.remove(listener.fileno())
                self._brief(listener.accept()[0])
                self._scratch.control.unlink()
            if self._wakeup in ready:
                os.read(self._wakeup, 64)
            if self._arrivals:
                self._stopped = self._stopped or self._halting.arrive(self._arrivals.pop())
            if self._inbox in ready:
                self._read_inbox()
            if not ready and not self._stopped:
                reaper.sweep()
        if self._stopped:
            processes.stop_descendants()
            # The thread may be between two programs, so kill until it has given up.
            deadline = time.monotonic() + 5
            while not self._finished.wait(0.05) and time.monotonic() < deadline:
                processes.kill_descendants()

    def _execute(self) -> None:
        try:
            self._execution.run()
        except CannotRun as error:
            self._execution.verdict.fail(error.reason, self._recorder.masker.text(str(error)))
        except Exception as error:
            traceback.print_exc()
            message = self._recorder.masker.text(f"The worker failed: {error!r}")
            self._execution.verdict.fail(Reason.INTERNAL, message)
        finally:
            self._finish()

    def _brief(self, ansible: socket.socket) -> None:
        self._ansible = ansible
        self._execution.follow(ansible)
        if self._job.preview:
            self._started_at = time.monotonic()
        briefing = {
            "job": self._job.to_json(),
            "env": self._execution.env,
            "env_of_tasks": self._execution.env_of_tasks,
            "version": __version__,
            "directory": str(self._directory.path),
        }
        with suppress(OSError):
            send_message(ansible, briefing)

    def _check_deadlines(self) -> float:
        """Stop the run if its time is up. Return the seconds until the next check."""
        # A preview's fetch and build have a limit of their own, and the next run needs them too.
        timeout = None if self._job.preview and not self._ansible else self._job.timeout
        limits = [(timeout, self._started_at, Reason.RUN, "The run did not finish")]
        if self._prompt:
            limits.append(
                (self._job.prompt_timeout, self._asked_at, Reason.PROMPT, "Nobody answered")
            )
        wait = _SWEEP_SECONDS
        for seconds, since, reason, what in limits:
            if seconds:
                wait = min(wait, since + seconds - time.monotonic())
                if wait <= 0:
                    message = f"{what} within {time_in_words(seconds)}."
                    self._stopped = end_event(Status.TIMEOUT, reason, message)
                    return 0
        return wait

    def _read_inbox(self) -> None:
        *lines, self._unread = (self._unread + fifo.drain(self._inbox)).split(b"\n")
        messages = [json.loads(line) for line in lines if line]
        if self._directory.canceled.exists() or any("cancel" in each for each in messages):
            self._stopped = _CANCELED
            return
        for message in messages:
            if halt := message.get("halt"):
                is_idle = not self._ansible or (self._prompt and halt["after"] == "task")
                ends_now = _CANCELED if is_idle and halt["action"] == "cancel" else None
                self._stopped = self._stopped or ends_now or self._halting.ask(halt)
            elif self._prompt and message["id"] == self._prompt["id"]:
                self._answer(self._prompt, message["answer"])

    def _arrive(self, place: dict[str, Any]) -> None:
        self._arrivals.append(place)
        os.write(self._waker, b".")

    def _tell(self, event: Event) -> None:
        """Record it, and have the engine store it at once."""
        self._recorder.record(event)
        with suppress(OSError):
            self._engine.send(b".")

    def _send(self, text: str) -> None:
        if self._ansible:
            with suppress(OSError):
                send_message(self._ansible, text)

    def _ask(self, prompt: Event) -> None:
        self._asked_at, self._prompt = time.monotonic(), prompt
        self._tell({"type": EventType.STATUS, "status": Status.WAITING, "reason": Reason.PROMPT})
        os.write(self._waker, b".")

    def _answer(self, prompt: Event, answer: str) -> None:
        self._prompt = None
        running: Event = {"type": EventType.STATUS, "status": Status.RUNNING, "reason": None}
        self._recorder.record(running | as_answered(prompt, answer, self._recorder.masker))
        self._send(answer)

    def _finish(self) -> None:
        self._finished.set()
        os.write(self._waker, b".")

    def _stop_for_signal(self) -> None:
        message = "The run's worker was told to stop (SIGTERM), as when its machine shuts down."
        self._stopped = end_event(Status.ERROR, Reason.WORKER_LOST, message)
        os.write(self._waker, b".")

    def _clean_up(self) -> None:
        if self._stopped or not self._execution.exited:
            processes.kill_descendants()
        else:
            processes.close_connections(self._scratch)
            self._execution.stop_agent()

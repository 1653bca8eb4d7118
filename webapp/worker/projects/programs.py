"""Running git, ansible-galaxy and uv for one project: with its login, and within its time."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from webapp.common.git_urls import local_path
from webapp.common.locks import try_lock
from webapp.rundir.events import Event
from webapp.rundir.job import Job, Source
from webapp.rundir.vocabulary import EventType
from webapp.worker.projects.git_login import git_environment
from webapp.worker.scratch import Scratch

_WAIT_FOR_LOCK = "import fcntl; fcntl.flock(0, fcntl.LOCK_EX)"


class ProjectTrouble(Exception):
    """Its message goes on from the words `Project NAME: `."""


class Finished(NamedTuple):
    ok: bool
    output: str
    errors: str

    @property
    def last_words(self) -> str:
        return " ".join(" ".join((self.errors or self.output).strip().splitlines()[-8:]).split())[
            -1000:
        ]


class Programs:
    def __init__(
        self, source: Source, job: Job, scratch: Scratch, record: Callable[[Event], object]
    ) -> None:
        self.job, self.sandbox = job, job.sandbox
        self._source = source
        self._scratch = scratch
        self._record = record
        self._deadline = time.monotonic() + source.timeout
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def folder(self) -> Path:
        """For temporary files. Its path is short, since an agent's socket goes there."""
        temporary = tempfile.TemporaryDirectory(prefix="", dir=self._scratch.path)
        return Path(self._cleanup.enter_context(temporary))

    @cached_property
    def env(self) -> dict[str, str]:
        return self._cleanup.enter_context(
            git_environment(
                self._source, self._scratch, self.folder, self.job.known_hosts, self.sandbox
            )
        )

    def confined(
        self, readable: Iterable[str | Path] = (), writable: Iterable[str | Path] = ()
    ) -> list[str]:
        """The words to put before a program that goes where the project's files or URLs say."""
        if self.sandbox is None:
            return []
        own = local_path(self._source.git_url or "") if self._source.is_admins else None
        known_hosts = self.job.known_hosts or ""
        return self.sandbox.command([*readable, own or ""], [*writable, self.folder, known_hosts])

    def say(self, text: str, **fields: object) -> None:
        self._record({"type": EventType.OUTPUT, "text": f"{text}\n", **fields})

    def run(
        self,
        command: Sequence[str | Path],
        cwd: Path,
        env: dict[str, str] | None = None,
        show: bool = False,
        stdin: int = subprocess.DEVNULL,
    ) -> Finished:
        """With `show`, the errors join the output, which goes into the log as it comes."""
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env or self.env,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if show else subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise ProjectTrouble(f"{error.filename} is not installed.") from None
        with process:
            try:
                if show:
                    output, errors = b"".join(self._shown_lines(process)), b""
                    process.wait(self._seconds_left())
                else:
                    output, errors = process.communicate(timeout=self._seconds_left())
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise ProjectTrouble(
                    f"fetching and installing took more than {self._source.timeout:g} seconds "
                    "(PLAYDECK_GIT_TIMEOUT)."
                ) from None
        if process.returncode < 0:  # This is how a cancel arrives.
            raise ProjectTrouble(f"{Path(command[0]).name} was stopped.")
        return Finished(
            process.returncode == 0, os.fsdecode(output), errors.decode(errors="replace")
        )

    @contextmanager
    def lock(self, path: Path) -> Iterator[None]:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        held = try_lock(path)
        descriptor = os.open(path, os.O_RDWR) if held is None else held
        try:
            if held is None:
                self.say(f"Waiting for another run that is updating project {self._source.name}")
                # A child does the waiting, as a cancel and the deadline can end only a process.
                waiter = [sys.executable, "-I", "-S", "-c", _WAIT_FOR_LOCK]
                if not self.run(waiter, self.folder, stdin=descriptor).ok:
                    raise ProjectTrouble(f"{path} cannot be locked.")
            yield
        finally:
            os.close(descriptor)

    def _shown_lines(self, process: subprocess.Popen[bytes]) -> Iterator[bytes]:
        """Only whole lines are logged, so that a secret is never split past its masking."""
        unfinished = b""
        while process.stdout:
            left = self._seconds_left()
            if not left or not select.select([process.stdout], [], [], left)[0]:
                raise subprocess.TimeoutExpired(process.args, self._source.timeout)
            chunk = os.read(process.stdout.fileno(), 1 << 16)
            lines, _, unfinished = (unfinished + (chunk or b"\n")).rpartition(b"\n")
            if lines.strip():
                self.say(lines.decode(errors="replace"))
                yield lines + b"\n"
            if not chunk:
                return

    def _seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

"""Where things are in a run's private data directory."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from webapp.common import fifo
from webapp.rundir.halt import Halt

PROJECT = "project"
TASKS = "playdeck-tasks.yml"
"""Beside a generated playbook, which imports it: a request's `tasks`."""
INVENTORY_PROJECT = "inventory-project"
"""Under a run's directory: the inventory's project, where that is not the playbook's."""
REQUIREMENTS = "requirements"
"""Under a run's directory: what ansible-galaxy installed, in a folder for each project."""
BUNDLE = "projects.tar.gz"
"""Under a run's directory: the projects and their requirements, packed for another machine."""


@dataclass(frozen=True)
class RunDir:
    path: Path

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def lock(self) -> Path:
        """Held for as long as the worker lives."""
        return self.path / "lock"

    @property
    def started(self) -> Path:
        """Present once Ansible may have run. It holds the path of the worker's scratch folder."""
        return self.path / "started"

    @property
    def canceled(self) -> Path:
        return self.path / "cancel"

    @property
    def inbox(self) -> Path:
        return self.path / "inbox"

    @property
    def worker_log(self) -> Path:
        return self.path / "worker.log"

    @property
    def project(self) -> Path:
        """The top of the project's files."""
        return self.path / PROJECT

    @property
    def files(self) -> Path:
        """The folder that a playbook knows as `playdeck_files`."""
        return self.path / "files"

    @property
    def file_pack(self) -> Path:
        """The files to keep, masked. It is there before the `end` event, or never."""
        return self.path / "files.jsonl"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def rewind(self, events_size: int) -> None:
        """Make it ready for a new worker, which goes on after that much of the event file."""
        os.truncate(self.events, events_size)
        for path in set(self.path.iterdir()) - {self.events}:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()

    def mark_started(self, scratch: Path) -> None:
        """Write the marker through to the disk, so that not even a power cut starts a run twice."""
        draft = self.started.with_suffix(".new")  # On a full disk, no marker at all.
        with draft.open("w") as marker:
            marker.write(str(scratch))
            marker.flush()
            os.fsync(marker.fileno())
        draft.replace(self.started)
        for folder in (self.path, self.path.parent):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def cancel(self) -> None:
        # The pipe reaches a worker when the disk is full; the file, one that is not listening yet.
        if not fifo.send(self.inbox, b'{"cancel": true}\n'):
            self.canceled.touch()
            fifo.send(self.inbox, b"\n")

    def halt(self, halt: Halt) -> None:
        fifo.send(self.inbox, json.dumps({"id": None, "halt": halt}).encode() + b"\n")

    def answer(self, prompt_id: int, answer: str) -> bool:
        line = json.dumps({"id": prompt_id, "answer": answer}) + "\n"
        return fifo.send(self.inbox, line.encode())

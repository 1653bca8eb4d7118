"""Laying out the folders that Ansible works in."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from webapp.common.project_files import is_inside, list_playbooks
from webapp.rundir.events import Event
from webapp.rundir.job import Job, Login, Source
from webapp.rundir.layout import INVENTORY_PROJECT, PROJECT, REQUIREMENTS, RunDir
from webapp.rundir.vocabulary import EventType, Reason
from webapp.worker.projects import bundle, galaxy, git, tidy_config
from webapp.worker.projects.programs import Programs, ProjectTrouble
from webapp.worker.scratch import Scratch
from webapp.worker.verdict import CannotRun


class Workspace:
    def __init__(
        self, directory: RunDir, job: Job, scratch: Scratch, record: Callable[[Event], object]
    ) -> None:
        self.visible_paths: list[Path] = []
        """Once prepared: the folders outside the run's directory that Ansible has to read."""
        self._directory = directory
        self._job = job
        self._scratch = scratch
        self._record = record
        self._originals: dict[str, Path] = {}
        """Where each project's files really are, by its folder in the run's directory."""

    def prepare(self) -> None:
        """Make `directory.project` show the job's project, with room for a generated playbook."""
        job = self._job
        if job.packed and not job.prepare_only:
            bundle.unpack(self._directory)
        else:
            for part, source in (
                (PROJECT, job.project),
                (INVENTORY_PROJECT, job.inventory_project),
            ):
                if source:
                    self._bring(source, part)
            self._check_paths()
        self._directory.project.mkdir(exist_ok=True)
        # A link in the project under one of our names would have us write wherever it leads.
        for name in job.files:
            _remove(self._directory.path / name)
        if job.packed and job.prepare_only:
            bundle.pack(self._directory, self._originals)

    def _bring(self, source: Source, part: str) -> None:
        target = self._directory.path / part
        try:
            with Programs(source, self._scratch, self._job.known_hosts, self._record) as programs:
                self._lay_out(source, part, programs)
        except (ProjectTrouble, OSError) as trouble:
            if not source.offline:
                raise CannotRun(Reason.BAD_PROJECT, f"Project {source.name}: {trouble}") from None
            _remove(target)
        # The job goes on to Ansible's process, which has no use for the way into the repository.
        source.login, source.env, source.secrets, source.deferred = Login(), {}, [], {}

    def _lay_out(self, source: Source, part: str, programs: Programs) -> None:
        target = self._directory.path / part
        original, commit = Path(source.folder or target), None
        if source.folder:
            self._link_folder(original, target)
        else:
            commit = git.check_out(source, target, programs, is_the_runs=part == PROJECT)
        self._originals[part] = original
        tidy_config.tidy(target, original)
        if source.requirements != "skip" and (found := galaxy.install(source, original, programs)):
            (self._directory.path / REQUIREMENTS).mkdir(exist_ok=True)
            (self._directory.path / REQUIREMENTS / part).symlink_to(found)
            self.visible_paths.append(found)
        if self._job.prepare_only and not self._job.packed:
            playbooks = list_playbooks(original)
            self._record({"type": EventType.OUTPUT, "commit": commit, "playbooks": playbooks})

    def _link_folder(self, folder: Path, target: Path) -> None:
        try:
            entries = list(folder.iterdir())
        except OSError as error:
            raise ProjectTrouble(f"the folder {folder} cannot be read: {error.strerror}.") from None
        target.mkdir(exist_ok=True)
        for entry in entries:
            (target / entry.name).symlink_to(entry)
        self.visible_paths.append(folder)

    def _check_paths(self) -> None:
        """Only a checkout shows where its links lead, and a folder may have changed by now."""
        job = self._job
        wanted = [(name, "inventory", Reason.BAD_INVENTORY) for name in job.inventories]
        if job.playbook:
            wanted.insert(0, (f"{PROJECT}/{job.playbook}", "playbook", Reason.BAD_PROJECT))
        for name, kind, reason in wanted:
            if name in job.files:
                continue
            part, _, path = name.partition("/")
            original = self._originals.get(part, self._directory.path / part)
            if not is_inside(original, path):
                raise CannotRun(reason, f"The {kind} {path} leads outside its project.")
            is_there = os.path.isfile if kind == "playbook" else os.path.exists
            if not is_there(original / path):
                known = list_playbooks(original)[:10] if kind == "playbook" else []
                hint = f" It has {', '.join(known)}." if known else ""
                raise CannotRun(reason, f"The project has no {kind} {path}.{hint}")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

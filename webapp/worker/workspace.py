"""Laying out the folders that Ansible works in."""

import base64
import io
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from playdeck.formats.project_contents import FetchedContents, find_contents
from playdeck.formats.project_files import is_collection_playbook, is_inside
from webapp.common.archives import tarfile, unpack_sent
from webapp.rundir.events import Event
from webapp.rundir.job import Job, Login, Source
from webapp.rundir.layout import INVENTORY_PROJECT, PROJECT, REQUIREMENTS, TASKS, RunDir
from webapp.rundir.vocabulary import Reason
from webapp.worker.cannot_run import CannotRun
from webapp.worker.projects import (
    branches,
    bundle,
    galaxy,
    installations,
    linked_folder,
    runtime,
    tidy_config,
)
from webapp.worker.projects.dry_run_state import Basis
from webapp.worker.projects.git import Checkout, History
from webapp.worker.projects.programs import Programs, ProjectTrouble
from webapp.worker.projects.requirements import ProjectFiles
from webapp.worker.scratch import Scratch


class Workspace:
    def __init__(
        self, directory: RunDir, job: Job, scratch: Scratch, record: Callable[[Event], object]
    ) -> None:
        self.visible_paths: list[Path] = []
        """Once prepared: the folders outside the run's directory that Ansible has to read."""
        self.runtime = runtime.servers_runtime()
        self._directory = directory
        self._job = job
        self._scratch = scratch
        self._record = record
        self._basis = Basis(job, record)
        self._slow_to_copy: list[Path] = []
        self._originals: dict[str, ProjectFiles] = {}
        """Where each project's files really are, by its folder in the run's directory."""

    def prepare(self) -> None:
        """Make `directory.project` show the job's project, with room for a generated playbook."""
        job = self._job
        if job.packed and not job.prepare_only:
            self._open_bundle()
        else:
            for part, source in (
                (PROJECT, job.project),
                (INVENTORY_PROJECT, job.inventory_project),
            ):
                if source:
                    with self._programs_for(source, part) as programs:
                        self._lay_out(source, part, programs)
            self._check_paths()
        (self._directory.path / job.working_folder).mkdir(parents=True, exist_ok=True)
        # A link in the project under one of our names would have us write wherever it leads.
        for name in job.files:
            _remove(self._directory.path / name)
        if job.packed and job.prepare_only:
            bundle.pack(self._directory, {k: v.root for k, v in self._originals.items()})
        if job.project and job.project.cache:
            installations.clear_unused(Path(job.project.cache).parent)

    def files_left_beside_links(self) -> str | None:
        """A folder project's owner would look in the folder for what its run has written."""
        source, top = self._job.project, self._directory.project
        if not (source and source.folder and top.is_dir()) or top.is_symlink():
            return None
        ours = {self._directory.path / name for name in self._job.files}
        if not (lost := linked_folder.added_files(top, source.directory, ours)):
            return None
        advice = "To keep a file, name it in `keep_files`, or write it to `playdeck_files`."
        return f"Not kept in the folder of project {source.name}: {', '.join(lost[:20])}. {advice}"

    def make_spare_copies(self) -> None:
        for installation in self._slow_to_copy:
            installations.make_spare(installation)

    def path_of(self, name: str) -> str:
        """For one under the run's directory, as Ansible is to see it."""
        part, _, rest = name.partition("/")
        is_real = self._job.real_folder and part == PROJECT and name not in self._job.files
        return str(self._originals[part].root / rest if is_real else self._directory.path / name)

    def playbook(self) -> str:
        """As ansible-playbook takes it."""
        path = self._directory.project / self._job.playbook
        name = os.path.relpath(path, self._directory.path / self._job.working_folder)
        return name if is_collection_playbook(name) and not os.path.exists(path) else str(path)

    @contextmanager
    def _programs_for(self, source: Source, part: str) -> Iterator[Programs]:
        try:
            with Programs(source, self._job, self._scratch, self._record) as programs:
                yield programs
        except (ProjectTrouble, OSError) as trouble:
            if not source.offline:
                owner = "The tree" if source.tree else f"Project {source.name}"
                raise CannotRun(Reason.BAD_PROJECT, f"{owner}: {trouble}") from None
            _remove(self._directory.path / part)
        # The job goes on to Ansible's process, which has no use for the way into the repository.
        source.login, source.env, source.secrets, source.deferred = Login(), {}, [], {}
        source.archive = ""

    def _open_bundle(self) -> None:
        bundle.unpack(self._directory)
        if (source := self._job.project) and source.python_requirements:
            root = self._directory.project
            with self._programs_for(source, PROJECT) as programs:
                self._build_runtime(source, ProjectFiles(root, root / source.directory), programs)

    def _lay_out(self, source: Source, part: str, programs: Programs) -> None:
        job, target = self._job, self._directory.path / part
        root = Path(source.folder or target)
        files = self._originals[part] = ProjectFiles(root, root / source.directory)
        if source.tree:
            _unpack_tree(source, target)
            files.check_directory()
        elif not source.folder:
            self._check_out(source, files, part, programs)
        elif self._needs_no_folder_of_its_own(part, files):
            files.check_directory()
            target.symlink_to(root)
        else:
            linked_folder.make(files, target)
            self.visible_paths.append(root)
            if part == PROJECT and not (job.packed or job.sandbox):
                self._run_in_real_folder(files.folder)
        if source.folder:
            self._basis.note_folder(source, root)
        if not target.is_symlink():
            tidy_config.tidy(
                target / source.directory, files, part == PROJECT and bool(job.real_folder)
            )
        if source.requirements == "skip":
            return
        source.branches = source.branches | self._basis.branches_of(source)
        wanted = branches.follow(source, files, programs)
        self._basis.note_branches(source)
        if source.requirements == "resolve":
            return
        # A node builds the runtime for itself, but Galaxy asks that Ansible what fits it.
        if part == PROJECT and (wanted or not job.packed):
            self._build_runtime(source, files, programs)
        found = galaxy.install(source, files, wanted, programs, self.runtime, bool(job.packed))
        self._basis.note_requirements(source, found)
        if found and (job.packed or not job.prepare_only):
            (self._directory.path / REQUIREMENTS).mkdir(exist_ok=True)
            if installations.copy_for_run(found, self._directory.path / REQUIREMENTS / part):
                self._slow_to_copy.append(found)

    def _run_in_real_folder(self, folder: Path) -> None:
        job = self._job
        job.real_folder, playbook = str(folder), f"{PROJECT}/{job.playbook}"
        if (tasks := f"{job.working_folder}/{TASKS}") in job.files and playbook in job.files:
            in_full = json.dumps(str(self._directory.path / tasks))
            job.files[playbook] = job.files[playbook].replace(f": {TASKS}\n", f": {in_full}\n")

    def _build_runtime(self, source: Source, files: ProjectFiles, programs: Programs) -> None:
        built = runtime.build(source, files, programs, on_node=bool(self._job.node_name))
        if built and built.folder:
            self.runtime = built
            if not (self._job.packed and self._job.prepare_only):  # The node's is what counts.
                self._basis.note_runtime(source, built.folder)
            self.visible_paths.append(built.folder)

    def _check_out(
        self, source: Source, files: ProjectFiles, part: str, programs: Programs
    ) -> None:
        kept = FetchedContents(
            Path(source.cache), str(source.git_url), source.own_ref, source.directory
        )
        known = kept.read()
        history = History.COPIED if self._job.sandbox else History.LINKED
        checkout = Checkout(source, programs, History.SENT if self._job.packed else history)
        commit, branch, is_newest = checkout.make(
            files.root, part == PROJECT, known.branch if known else None
        )
        self._basis.note_commit(source, commit)
        files.check_directory()
        if is_newest and not (known and known.commit == commit):
            kept.write(replace(find_contents(files.folder), commit=commit, branch=branch))

    def _needs_no_folder_of_its_own(self, part: str, files: ProjectFiles) -> bool:
        job = self._job
        adds_files = any(name.startswith(f"{part}/") for name in job.files)
        is_confined = job.packed or job.sandbox
        return not (adds_files or is_confined or tidy_config.is_needed(files.folder))

    def _check_paths(self) -> None:
        """Only a checkout shows where its links lead, and a folder may have changed by now."""
        job = self._job
        wanted = [(name, "inventory", Reason.BAD_INVENTORY) for name in job.inventories]
        wanted += [(name, "file of variables", Reason.BAD_PROJECT) for name in job.vars_files]
        if job.playbook and os.path.isabs(self.playbook()):
            wanted.insert(0, (f"{PROJECT}/{job.playbook}", "playbook", Reason.BAD_PROJECT))
        for name, kind, reason in wanted:
            if name in job.files:
                continue
            part, _, path = name.partition("/")
            root, folder = self._originals.get(part, 2 * (self._directory.path / part,))
            shown = os.path.relpath(root / path, folder)
            owner = "tree" if part == PROJECT and job.project and job.project.tree else "project"
            if not is_inside(root, path):
                raise CannotRun(reason, f"The {kind} {shown} leads outside its {owner}.")
            is_there = os.path.exists if kind == "inventory" else os.path.isfile
            if not is_there(root / path):
                found = find_contents(folder)
                known = {"playbook": found.playbooks, "inventory": found.inventories}.get(kind)
                hint = f" It has {', '.join(known[:10])}." if known else ""
                raise CannotRun(reason, f"The {owner} has no {kind} {shown}.{hint}")


def _unpack_tree(source: Source, folder: Path) -> None:
    """The web process has checked its size already."""
    if not source.archive:
        raise ProjectTrouble("it was deleted with its run.")
    folder.mkdir(exist_ok=True)
    try:
        unpack_sent(io.BytesIO(base64.b64decode(source.archive)), folder)
    except (tarfile.TarError, OverflowError, ValueError) as error:
        raise ProjectTrouble(f"it cannot be unpacked: {error}") from None


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

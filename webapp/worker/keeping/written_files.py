"""Which files a run has written: all in `playdeck_files`, and the new ones that match."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from playdeck.formats.listing import first_few
from webapp.common.full_disk import once_there_is_room
from webapp.common.masker import Masker
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.keeping.bounds import Bounds
from webapp.worker.keeping.packing import Packer

_ANY_DEPTH = "**"
_MOST_NAMED = 5
_SECONDS_FOR_ROOM = 120


class WrittenFiles:
    def __init__(self, directory: RunDir, job: Job) -> None:
        """Made just before Ansible starts."""
        self._directory, self._job = directory, job
        self._project = directory.path / job.working_folder
        own = [Path(job.project.folder)] if job.project and job.project.folder else []
        self._bounds = Bounds([directory.files, directory.project, *own])
        # By the disk's own clock, which may lag behind the machine's.
        directory.files.touch()
        self._started_ns = directory.files.stat().st_mtime_ns
        self._before = {
            path: _state(path)
            for pattern in job.keep_files
            for path in matching(self._project, pattern, self._bounds)
        }

    def left_in_checkout(self, ansibles_log: str | None) -> str | None:
        """A sentence that names the files that the run wrote there, and that are not kept."""
        source, top = self._job.project, self._directory.project
        if source and source.folder:
            return None
        patterns = self._job.keep_files
        kept = {path for each in patterns for path in matching(self._project, each, self._bounds)}
        kept |= {self._directory.path / name for name in self._job.files}
        kept.add(Path(os.path.normpath(self._project / (ansibles_log or ""))))  # The run has it.
        lost = [path for path in _written_since(top, self._started_ns) if path not in kept]
        if not lost:
            return None
        names = first_few((str(each.relative_to(top)) for each in lost), _MOST_NAMED)
        return f"Gone with the run's folder: {names}. To keep a file, name it in `keep_files`."

    def pack(self, masker: Masker) -> list[str]:
        """Return a note on each thing that was left out. The pack appears whole, or not at all."""
        own = matching(self._directory.files, ".", self._bounds, with_hidden=True)
        if next(own, None) is None and not self._job.keep_files:
            return []
        try:
            return once_there_is_room(lambda: self._pack(masker), _SECONDS_FOR_ROOM)
        except OSError as error:
            cause = f"no file could be kept: {error.strerror}"
            return once_there_is_room(lambda: self._pack(masker, cause))

    def _pack(self, masker: Masker, why_none: str | None = None) -> list[str]:
        files, draft = self._directory.files, self._directory.file_pack.with_suffix(".new")
        try:
            with draft.open("wb") as pack:
                packer = Packer(pack, self._job, self._bounds, masker)
                if why_none:
                    packer.note(why_none)
                else:
                    for path in matching(files, ".", self._bounds, with_hidden=True):
                        packer.add(path, str(path.relative_to(files)))
                    for path in self._in_project(packer):
                        packer.add(path, str(path.relative_to(self._project)))
                notes = packer.finish()
            draft.replace(self._directory.file_pack)
        finally:
            draft.unlink(missing_ok=True)
        return notes

    def _in_project(self, packer: Packer) -> Iterator[Path]:
        ours = {self._directory.path / name for name in self._job.files}
        taken: set[Path] = set()
        for pattern in self._job.keep_files:
            is_idle = True
            for path in matching(self._project, pattern, self._bounds):
                if path not in ours and _state(path) != self._before.get(path):
                    is_idle = False
                    if path not in taken:
                        taken.add(path)
                        yield path
            if is_idle:
                packer.note(f"{pattern} matches no file that the run wrote")


def _written_since(top: Path, started_ns: int) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        folders[:] = sorted(set(folders) - {".git", "__pycache__"})
        for name in sorted(names):
            with suppress(OSError):
                if os.lstat(os.path.join(parent, name)).st_mtime_ns > started_ns:
                    yield Path(parent, name)


def _state(path: Path) -> tuple[int, ...]:
    """Writing a file changes one of these. A folder is here only as the end of a link."""
    with suppress(OSError):
        found = os.lstat(path) if os.path.isdir(path) else os.stat(path)
        return found.st_ino, found.st_size, found.st_mtime_ns
    return ()


def matching(top: Path, pattern: str, bounds: Bounds, with_hidden: bool = False) -> Iterator[Path]:
    """A folder that the pattern matches stands for what is in it, if that may be read."""
    steps = (*PurePosixPath(pattern).parts, _ANY_DEPTH)
    # Each has a path, how many steps it has matched, and whether `**` has taken a link on the way.
    pending = [(top, 0, False)]
    while pending:
        path, done, is_linked = pending.pop()
        if (names := _names_in(path, bounds)) is None:
            if all(step == _ANY_DEPTH for step in steps[done:]):
                yield path
            continue
        step = steps[done]
        for name in reversed(names):
            if name.startswith(".") and not (with_hidden or step.startswith(".")):
                continue
            child = path / name
            if step != _ANY_DEPTH:
                if name == step or fnmatchcase(name, step):
                    pending.append((child, done + 1, is_linked))
            elif not (os.path.islink(child) and os.path.isdir(child)):
                pending.append((child, done, is_linked))
            elif not (is_linked or _leads_back_up(child, bounds)):
                pending.append((child, done, True))
        if step == _ANY_DEPTH and done + 1 < len(steps):
            pending.append((path, done + 1, is_linked))


def _names_in(path: Path, bounds: Bounds) -> list[str] | None:
    with suppress(OSError):
        if path.is_dir() and bounds.holds(Path(os.path.realpath(path))):
            return sorted(os.listdir(path))
    return None


def _leads_back_up(link: Path, bounds: Bounds) -> bool:
    target = Path(os.path.realpath(link))
    return bounds.holds(target) and Path(os.path.realpath(link.parent)).is_relative_to(target)

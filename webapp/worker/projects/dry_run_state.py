"""What a dry run's projects were like, so that its apply can refuse to run on anything else."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from webapp.rundir.events import Event
from webapp.rundir.job import Job, Source, commit_key
from webapp.rundir.vocabulary import EventType, Reason
from webapp.worker.cannot_run import CannotRun
from webapp.worker.projects.bundle import is_instance

_MOST_NAMED = 5
_WRITTEN_BY_RUNS = (".log", ".retry", ".pyc")


class Basis:
    """Each of its keys names a part of a project, in words that finish "Changed since: …"."""

    def __init__(self, job: Job, record: Callable[[Event], object]) -> None:
        self._expected, self._record = job.basis, record

    def note_commit(self, source: Source, commit: str) -> None:
        self._note(commit_key(source), lambda: {"": commit})

    def branches_of(self, source: Source) -> dict[str, str]:
        """The commits that the dry run had of the requirements that follow a branch."""
        start = f"the requirements of project {source.name} ("
        found = (self._expected or {}).items()
        return {key[len(start) : -1]: commit for key, commit in found if key.startswith(start)}

    def note_branches(self, source: Source) -> None:
        if source.branches and not self._expected:
            commits = {f" ({key})": commit for key, commit in source.branches.items()}
            self._note(f"the requirements of project {source.name}", lambda: commits)

    def note_folder(self, source: Source, root: Path) -> None:
        def by_entry() -> dict[str, str]:
            found = {each.name: list(_files(each, root.resolve())) for each in root.iterdir()}
            return {
                f" ({ascii(name)[1:-1]})": _digest(each) for name, each in found.items() if each
            }

        self._note(f"the files of project {source.name}", by_entry)

    def note_requirements(self, source: Source, installed: Path | None) -> None:
        # An installation never changes, and no other ever gets its name.
        name = installed.name if installed else ""
        self._note(f"the Galaxy requirements of project {source.name}", lambda: {"": _digest(name)})

    def note_runtime(self, source: Source, folder: Path) -> None:
        """By its packages' versions, since each node builds its own."""
        packages = folder.glob("lib/*/site-packages/*.dist-info")
        self._note(
            f"the Python requirements of project {source.name}",
            lambda: {"": _digest(sorted(each.name for each in packages))},
        )

    def _note(self, what: str, look: Callable[[], dict[str, str]]) -> None:
        if self._expected is None:
            return
        found = {what + part: value for part, value in look().items()}
        if not self._expected:
            self._record({"type": EventType.OUTPUT, "text": "", "basis": found})
            return
        keys = {*found, *(each for each in self._expected if each.startswith(f"{what} ("))}
        if changed := sorted(key for key in keys if found.get(key) != self._expected.get(key)):
            named = "; ".join(changed[:_MOST_NAMED])
            raise CannotRun(Reason.STALE, f"Changed since the dry run: {named}.")


def _files(path: Path, root: Path) -> Iterator[tuple[object, ...]]:
    if path.is_symlink():
        target = Path(os.path.realpath(path))
        yield path.name, str(target.relative_to(root) if target.is_relative_to(root) else target)
    elif path.is_dir():
        if not (path.name.startswith(".") or is_instance(path)):
            for child in sorted(path.iterdir()):
                yield from ((path.name, *each) for each in _files(child, root))
    elif path.is_file() and path.suffix not in _WRITTEN_BY_RUNS:
        with suppress(PermissionError), path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
            yield path.name, content, os.access(path, os.X_OK)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]

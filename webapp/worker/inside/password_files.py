"""A run's files of generated passwords: where each is, and what has become of it."""

import fcntl
import hashlib
import hmac
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ansible.errors import AnsibleError

from webapp.common.generated_passwords import MOST_HOSTS, password_in
from webapp.common.sandbox import ending_with_it, is_in_any, temporary_in_home
from webapp.rundir.job import Job, Passwords
from webapp.rundir.layout import INVENTORY_PROJECT, PROJECT, RunDir
from webapp.worker.inside import found_secrets
from webapp.worker.reports import Report
from webapp.worker.scratch import Scratch

_ELSEWHERE = "/"


class File(NamedTuple):
    """It is noted on disk, since each task has a process of its own."""

    project: str
    name: str
    """Among the project's passwords."""
    path: str
    """Where the lookup reads and writes it."""
    content: str | None
    """As the server knows it."""
    is_projects_own: bool = False
    is_told: bool = False
    """Whether the server has heard that this run uses it."""


class Files:
    def __init__(self, job: Job, directory: RunDir, scratch: Scratch) -> None:
        self._job, self._directory = job, directory
        self._notes = scratch.path / "passwords"
        self._ends_with_the_run = [str(directory.path), *(ending_with_it() if job.sandbox else ())]
        places = [(directory.path / each.folder, each) for each in job.password_places]
        for source, part in ((job.project, PROJECT), (job.inventory_project, INVENTORY_PROJECT)):
            if source and source.folder:  # The run's own folder may have only links to it.
                places += [(Path(source.folder), each) for _, each in places if each.folder == part]
        self._places = [(Path(os.path.realpath(folder)), place) for folder, place in places]

    @contextmanager
    def turn(self) -> Iterator[None]:
        """One host at a time, so that none reads a file that another is writing."""
        self._notes.mkdir(exist_ok=True)
        with (self._notes / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def lay_out(self) -> None:
        """A playbook may also read, change or delete one as a plain file."""
        for folder, place in self._places:
            own = self._of(place.project)
            for name in (each for each in own.in_use if each.startswith(place.prefix)):
                with suppress(OSError), self.turn():
                    path = self._find(folder / name.removeprefix(place.prefix))
                    if self._name_of(path) != (place.project, name):
                        continue
                    if self._is_temporary(path) and not path.exists():
                        _create(path, own.kept[name])
                    if _is_same(_read(path), own.kept[name]):
                        self._note(path, File(place.project, name, str(path), own.kept[name]))

    def tell_of_edits(self) -> None:
        """Before the next task gives one to a host, since the run may be stopped at any time."""
        for file in self._noted():
            with suppress(OSError):
                if (content := _read(Path(file.path))) and content != file.content:
                    self.close(file, [])

    def clear_away(self) -> None:
        """What is left would be named among the files that the run has lost."""
        for file in self._noted():
            with suppress(OSError):
                if not file.is_projects_own:
                    if _read(Path(file.path)) != file.content:
                        self._tell(file, [])
                    if self._is_temporary(Path(file.path)):
                        os.unlink(file.path)
                        os.removedirs(os.path.dirname(file.path))

    def open(self, wanted: str, hosts: Sequence[str]) -> File | None:
        """None for one that is left to Ansible."""
        if wanted == os.devnull:
            return None
        path = self._find(Path(wanted))
        if (note := self._note_of(path)).exists():
            return File(*json.loads(note.read_text()))
        project, name = self._name_of(path) or ("", "")
        is_writable = os.access(next(each for each in path.parents if each.exists()), os.W_OK)
        elsewhere = tuple(place.prefix for _, place in self._places if place.folder == _ELSEWHERE)
        kept, own = self._of(project).kept.get(name), _read(path)
        if name.startswith(elsewhere) and own is None and not is_writable:
            return None  # It may only be hidden from us. Ansible's error names it.
        if own is None and kept is None:
            self._check_new(project, name, path, hosts)
        elif own is not None and kept is not None and not _is_same(own, kept):
            raise AnsibleError(
                f"The file {name} differs from the password of that name that is kept with the "
                f"project {project}. Remove the file, or replace or remove the kept one."
            )
        # Environments share what lasts on this machine, but not what they make.
        is_shared = self._job.environment and own is None and not self._is_temporary(path)
        # A preview has no places. It keeps nothing, so it must write to no project's folder.
        used = path if is_writable and project and not is_shared else note.with_suffix("")
        if not used.exists() and (before := kept if own is None else own) is not None:
            _create(used, before)
        file = File(
            project, name, str(used), kept, is_projects_own=own is not None and kept is None
        )
        return self._note(path, file)

    def close(self, file: File, hosts: Sequence[str]) -> None:
        if (content := _read(Path(file.path))) is None:
            return
        found_secrets.add([password_in(content)])
        if not file.is_projects_own and (content != file.content or not file.is_told):
            self._tell(file, hosts)
            told = file._replace(content=content, is_told=True)
            is_a_note = Path(file.path).parent == self._notes
            note = Path(f"{file.path}.json") if is_a_note else self._note_of(Path(file.path))
            note.write_text(json.dumps(told))

    def seed_of(self, file: File, purpose: str) -> str | None:
        """None once the playbook has deleted the file, or the same password would come back."""
        if not (seed := self._of(file.project).seed):
            return None
        if file.content is not None and not os.path.exists(file.path):
            return None
        return hmac.digest(seed.encode(), os.fsencode(f"{purpose}\0{file.name}"), "sha256").hex()

    def _check_new(self, project: str, name: str, path: Path, hosts: Sequence[str]) -> None:
        """Refuse to make a password where the hosts may have one already."""
        is_hidden = self._is_temporary(path) and not path.is_relative_to(self._directory.path)
        if is_hidden and is_in_any(str(path), temporary_in_home()):
            raise AnsibleError(
                f"The sandbox hides {path}, so a new password would replace one that may be there. "
                "Name a file in the project, or have an admin name its folder in "
                "PLAYDECK_SANDBOX_WRITABLE."
            )
        known = self._of(project).outside.get(name, [])
        if known is None or not set(known).isdisjoint(hosts):
            raise AnsibleError(
                f"These hosts may have the password {name} that the project {project} keeps "
                f"outside of all environments. On its Passwords page, add that one or another for "
                f"{self._job.environment}. Or remove it, and a new one is made."
            )

    def _tell(self, file: File, hosts: Sequence[str]) -> None:
        if not file.project:
            return
        path = Path(file.path)
        content, lasts = _read(path), not (self._is_temporary(path) or path.parent == self._notes)
        found_secrets.tell(
            Report.PASSWORD,
            project=file.project,
            path=file.name,
            content=content,
            was=file.content,
            is_new=not _is_same(content, file.content),
            hosts=sorted(map(str, hosts))[:MOST_HOSTS],
            plain_copy=file.path if lasts else None,
        )

    def _of(self, project: str) -> Passwords:
        return self._job.passwords.get(project) or Passwords()

    def _noted(self) -> list[File]:
        return [File(*json.loads(each.read_text())) for each in self._notes.glob("*.json")]

    def _note_of(self, path: Path) -> Path:
        return self._notes / f"{hashlib.sha256(bytes(path)).hexdigest()}.json"

    def _note(self, path: Path, file: File) -> File:
        self._note_of(path).write_text(json.dumps(file))
        return file

    def _find(self, path: Path) -> Path:
        """In a sandbox's folder of links, the folders on the way become the run's own."""
        source = self._job.project
        if self._job.sandbox and source and source.folder and not path.exists():
            for folder in reversed(Path(os.path.normpath(path)).parents):
                if (
                    folder.parent.resolve().is_relative_to(self._directory.project)
                    and folder.is_symlink()
                ):
                    _replace_with_links(folder)
        return Path(os.path.realpath(path))

    def _name_of(self, path: Path) -> tuple[str, str] | None:
        above = [each for each in self._places if path.is_relative_to(each[0])]
        if not above:
            return None
        folder, place = max(above, key=lambda each: len(each[0].parts))
        return place.project, place.prefix + str(path.relative_to(folder))

    def _is_temporary(self, path: Path) -> bool:
        """The deepest folder decides."""
        lasting = self._job.sandbox.writable if self._job.sandbox else []
        above = [each for each in (*lasting, *self._ends_with_the_run) if path.is_relative_to(each)]
        return bool(above) and max(above, key=len) not in lasting


def _replace_with_links(link: Path) -> None:
    real = Path(os.readlink(link))
    if real.is_symlink() or not real.is_dir():  # The project's own links stay what they are.
        return
    draft = link.with_name(f".{os.getpid()}.playdeck")
    draft.mkdir()
    for entry in real.iterdir():
        (draft / entry.name).symlink_to(entry)
    link.unlink()
    draft.rename(link)


def _create(path: Path, content: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.playdeck")  # Another run may be reading that folder.
    draft.touch(mode=0o600)
    draft.write_text(content, errors="surrogateescape")
    draft.replace(path)


def _read(path: Path) -> str | None:
    return path.read_text(errors="surrogateescape") if path.is_file() else None


def _is_same(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and password_in(one) == password_in(other)

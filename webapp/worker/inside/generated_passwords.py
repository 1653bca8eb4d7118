"""Giving the `password` lookup the files of earlier runs, and telling of those that it makes."""

import atexit
import hashlib
import hmac
import os
import string
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import ansible.plugins.lookup
from ansible.errors import AnsibleError
from ansible.utils.encrypt import random_password

from webapp.common.sandbox import ending_with_it, is_in_any, temporary_in_home
from webapp.rundir.job import Job
from webapp.rundir.layout import INVENTORY_PROJECT, PROJECT, RunDir
from webapp.worker.inside import found_secrets
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import CannotTakeEffect, around
from webapp.worker.reports import Report
from webapp.worker.scratch import Scratch

_PLUGIN = os.path.join(os.path.dirname(ansible.plugins.lookup.__file__), "password.py")
_SALT = string.ascii_letters + string.digits + "./"
_ELSEWHERE = "/"


class _File(NamedTuple):
    project: str
    name: str
    """Among the project's passwords."""
    path: Path
    """Where the lookup reads and writes it."""
    before: str | None


def install(job: Job, directory: RunDir, scratch: Scratch) -> None:
    files = _Files(job, directory, scratch)
    files.lay_out()
    atexit.register(files.clear_away)

    @around(Change.GENERATED_PASSWORDS)
    def initialize(original: Any, lookup: Any, *arguments: Any, **keywords: Any) -> None:
        original(lookup, *arguments, **keywords)
        names = getattr(type(lookup).run, "__globals__", {})
        if names.get("__file__") == _PLUGIN and lookup._loader:
            _Lookup(files, lookup, names)


class _Files:
    def __init__(self, job: Job, directory: RunDir, scratch: Scratch) -> None:
        self._job, self._scratch = job, scratch
        self._ends_with_the_run = [
            str(directory.path),
            *(ending_with_it() if job.sandbox else ()),
        ]
        self._laid_out = scratch.path / "passwords-laid-out"
        places = [(directory.path / each.folder, each) for each in job.password_places]
        for source, part in ((job.project, PROJECT), (job.inventory_project, INVENTORY_PROJECT)):
            if source and source.folder:  # The run's own folder may have only links to it.
                places += [(Path(source.folder), each) for _, each in places if each.folder == part]
        real = ((Path(os.path.realpath(folder)), place) for folder, place in places)
        self._places = sorted(real, key=lambda pair: len(pair[0].parts), reverse=True)

    def lay_out(self) -> None:
        """A playbook may also read one as a plain file."""
        for folder, place in self._places:
            for name, content in self._job.passwords.get(place.project, {}).items():
                path = Path(os.path.realpath(folder / name.removeprefix(place.prefix)))
                if self._name_of(path) == (place.project, name) and self._is_temporary(path):
                    with suppress(OSError):  # It is there already, or cannot be.
                        self._create(path, content)

    def clear_away(self) -> None:
        """Or they would be named as files that the run has lost."""
        listed = self._laid_out.read_bytes().split(b"\0")[:-1] if self._laid_out.exists() else []
        for path in listed:
            with suppress(OSError):
                os.unlink(path)
                os.removedirs(os.path.dirname(path))

    def open(self, wanted: str) -> _File | None:
        """None for one that is left to Ansible."""
        path = Path(os.path.realpath(wanted))
        if wanted == os.devnull:
            return None
        project, name = self._name_of(path) or ("", "")
        is_writable = os.access(next(each for each in path.parents if each.exists()), os.W_OK)
        is_elsewhere = name.startswith(self._prefix_of_elsewhere())
        if is_elsewhere and not is_writable and not path.exists():
            return None  # It may only be hidden from us. Ansible's error names it.
        kept = self._job.passwords.get(project, {}).get(name)
        own = _read(path)
        is_in_home = self._is_temporary(path) and is_in_any(str(path), temporary_in_home())
        if is_elsewhere and is_in_home and own is None and kept is None:
            raise AnsibleError(
                f"The sandbox hides {path}, so a new password would replace one that may be there. "
                "Name a file in the project, or have an admin name its folder in "
                "PLAYDECK_SANDBOX_WRITABLE."
            )
        # Environments may share a project's folder, but not what they make.
        is_shared = self._job.environment and not (is_elsewhere or self._is_temporary(path))
        # A preview has no places. It keeps nothing, so it must write to no project's folder.
        if not (is_writable and project) or (is_shared and own is None):
            path = self._scratch.path / "passwords" / hashlib.sha256(bytes(path)).hexdigest()
        before = own if own is not None else kept
        if before is not None:
            with suppress(FileExistsError):
                self._create(path, before)
        elif self._is_temporary(path):
            self._note_laid_out(path)
        return _File(project, name, path, before)

    def close(self, file: _File) -> None:
        if (content := _read(file.path)) is None:
            return
        found_secrets.add([content.rstrip().partition(" salt=")[0]])
        kept = self._job.passwords.get(file.project, {}).get(file.name)
        if file.project and file.before in (None, kept):  # Else it is the project's own file.
            about = {"project": file.project, "path": file.name, "is_new": file.before is None}
            found_secrets.tell(Report.PASSWORD, **about, content=content)

    def seed_of(self, file: _File, purpose: str) -> str | None:
        if not (seed := self._job.password_seeds.get(file.project)):
            return None
        return hmac.digest(seed.encode(), os.fsencode(f"{purpose}\0{file.name}"), "sha256").hex()

    def _name_of(self, path: Path) -> tuple[str, str] | None:
        for folder, place in self._places:
            if path.is_relative_to(folder):
                return place.project, place.prefix + str(path.relative_to(folder))
        return None

    def _prefix_of_elsewhere(self) -> tuple[str, ...]:
        return tuple(place.prefix for _, place in self._places if place.folder == _ELSEWHERE)

    def _is_temporary(self, path: Path) -> bool:
        """The deepest folder decides."""
        lasting = self._job.sandbox.writable if self._job.sandbox else []
        above = [each for each in (*lasting, *self._ends_with_the_run) if path.is_relative_to(each)]
        return bool(above) and max(above, key=len) not in lasting

    def _create(self, path: Path, content: str) -> None:
        """In one step, since each host's fork may do the same."""
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_name(f".{os.getpid()}.playdeck")
        draft.touch(mode=0o600)
        try:
            draft.write_text(content, errors="surrogateescape")
            os.link(draft, path)
        finally:
            draft.unlink()
        if self._is_temporary(path):
            self._note_laid_out(path)

    def _note_laid_out(self, path: Path) -> None:
        with self._laid_out.open("ab") as listed:
            listed.write(bytes(path) + b"\0")


class _Lookup:
    """It stands in for one lookup's loader, which the plugin asks only for its file's path."""

    def __init__(self, files: _Files, lookup: Any, names: dict[str, Any]) -> None:
        if not names.keys() >= {"random_password", "random_salt"}:
            raise CannotTakeEffect(Change.GENERATED_PASSWORDS, "that plugin is not as expected")
        self._files, self._loader, self._run, self._names = files, lookup._loader, lookup.run, names
        self._opened: list[_File | None] = []
        lookup._loader, lookup.run = self, self.run

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def path_dwim(self, given: str) -> str:
        wanted: str = self._loader.path_dwim(given)
        self._opened.append(file := self._files.open(wanted))
        return str(file.path) if file else wanted

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        self._names.update(random_password=self._password, random_salt=self._salt)
        try:
            return self._run(*arguments, **keywords)
        finally:
            for file in filter(None, self._opened):
                self._files.close(file)
            self._opened.clear()

    def _password(self, length: int, chars: str, seed: Any = None) -> Any:
        return random_password(length, chars, self._seed("password") if seed is None else seed)

    def _salt(self, length: int = 8) -> Any:
        return random_password(length, _SALT, self._seed("salt"))

    def _seed(self, purpose: str) -> str | None:
        file = self._opened[-1]
        return self._files.seed_of(file, purpose) if file else None


def _read(path: Path) -> str | None:
    return path.read_text(errors="surrogateescape") if path.is_file() else None

"""Giving the `password` lookup the files of earlier runs, and telling of those that it makes."""

import atexit
import os
import string
from typing import Any

import ansible.plugins.lookup
from ansible.utils.encrypt import random_password

from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import CannotTakeEffect, around
from webapp.worker.inside.password_files import File, Files
from webapp.worker.scratch import Scratch

_PLUGIN = os.path.join(os.path.dirname(ansible.plugins.lookup.__file__), "password.py")
_SALT = string.ascii_letters + string.digits + "./"


def install(job: Job, directory: RunDir, scratch: Scratch) -> None:
    files = Files(job, directory, scratch)
    files.lay_out()
    atexit.register(files.clear_away)

    @around(Change.HOSTS_OF_A_TASK)
    def next_tasks(original: Any, *arguments: Any) -> Any:
        files.tell_of_edits()
        return original(*arguments)

    @around(Change.GENERATED_PASSWORDS)
    def initialize(original: Any, lookup: Any, *arguments: Any, **keywords: Any) -> None:
        original(lookup, *arguments, **keywords)
        names = getattr(type(lookup).run, "__globals__", {})
        if names.get("__file__") == _PLUGIN and lookup._loader:
            _Lookup(files, lookup, names)


class _Lookup:
    """It stands in for one lookup's loader, which the plugin asks only for its file's path."""

    def __init__(self, files: Files, lookup: Any, names: dict[str, Any]) -> None:
        if not names.keys() >= {"random_password", "random_salt"}:
            raise CannotTakeEffect(Change.GENERATED_PASSWORDS, "that plugin is not as expected")
        self._files, self._loader, self._run, self._names = files, lookup._loader, lookup.run, names
        self._opened: list[File | None] = []
        self._hosts: list[str] = []
        lookup._loader, lookup.run = self, self.run

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def path_dwim(self, given: str) -> str:
        wanted: str = self._loader.path_dwim(given)
        self._opened.append(file := self._files.open(wanted, self._hosts))
        return file.path if file else wanted

    def run(self, terms: Any, variables: Any = None, **keywords: Any) -> Any:
        self._names.update(random_password=self._password, random_salt=self._salt)
        self._hosts = (variables or {}).get("groups", {}).get("all", [])
        with self._files.turn():
            try:
                return self._run(terms, variables, **keywords)
            finally:
                for file in filter(None, self._opened):
                    self._files.close(file, self._hosts)
                self._opened.clear()

    def _password(self, length: int, chars: str, seed: Any = None) -> Any:
        return random_password(length, chars, self._seed("password") if seed is None else seed)

    def _salt(self, length: int = 8) -> Any:
        return random_password(length, _SALT, self._seed("salt"))

    def _seed(self, purpose: str) -> str | None:
        file = self._opened[-1]
        return self._files.seed_of(file, purpose) if file else None

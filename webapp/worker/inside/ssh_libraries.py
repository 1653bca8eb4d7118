"""Adapting paramiko and libssh once Ansible imports them. Neither goes through the run's `ssh`."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from webapp.rundir.job import Job
from webapp.worker.inside import with_libssh, with_paramiko
from webapp.worker.scratch import Scratch


def install(job: Job, scratch: Scratch) -> None:
    for package, adapter in (("paramiko", with_paramiko), ("pylibsshext", with_libssh)):
        adapt = partial(adapter.adapt, job, scratch)
        if package in sys.modules:
            adapt()
        else:
            sys.meta_path.insert(0, _AfterImport(package, adapt))


class _AfterImport:
    """Most runs use neither library, and importing them takes a good part of a second."""

    def __init__(self, package: str, action: Callable[[], None]) -> None:
        self._package = package
        self._action = action

    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self._package else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                self._action()

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec

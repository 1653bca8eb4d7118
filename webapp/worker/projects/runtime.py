"""The Python environment in which Ansible runs: the server's, or one built for a project."""

import importlib.metadata
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

from playdeck.formats.project_files import is_inside
from webapp.common.ansible_versions import OLDEST, RANGE, REQUIREMENT, minor_version
from webapp.common.own_process import memory_file
from webapp.rundir.job import Source
from webapp.rundir.vocabulary import Reason
from webapp.worker.cannot_run import CannotRun
from webapp.worker.projects.installations import RUNTIMES, provide
from webapp.worker.projects.programs import Finished, Programs, ProjectTrouble
from webapp.worker.projects.requirements import (
    ProjectFiles,
    has_loose_versions,
    python_key,
    without_editable_git,
)
from webapp.worker.scratch import Scratch

# Before version 9, the package `ansible` brings an older Ansible, in part under other names.
_CONSTRAINTS = f"ansible>={OLDEST[1] - 7}\nansible-base<2\n"
_PINNED = re.compile(r"^ansible-core==(\d[\w.]*)", re.MULTILINE)
_ANY_PINNED = re.compile(r"^ansible(?:-core)?==\S+", re.MULTILINE)
_WANTED_BY_THE_FILE_TOO = re.compile(r"^ansible-core==.*# via .*, ", re.MULTILINE)
_OUR_BOUNDS = re.compile("|".join(map(re.escape, [REQUIREMENT, *_CONSTRAINTS.split()])))
_REFUSED = re.compile(r"401 Unauthorized|403 Forbidden")
_NEWEST_PYTHON = {(2, 16): 12, (2, 17): 12, (2, 18): 13, (2, 19): 13}
_PYTHONS = (14, 13, 12, 11)
_AS_UV_NAMES_IT = {"PIP_INDEX_URL": "UV_INDEX_URL", "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL"}


class Runtime(NamedTuple):
    python: str
    ansible_version: str
    folder: Path | None = None
    """None for the server's own."""


@cache
def servers_runtime() -> Runtime:
    return Runtime(sys.executable, importlib.metadata.version("ansible-core"))


def build(
    source: Source, project: ProjectFiles, programs: Programs, on_node: bool
) -> Runtime | None:
    """The project's runtime, from the cache if it has been built. None if it has none."""
    if not (name := source.python_requirements):
        return None
    if not is_inside(project.root, project.folder / name):
        raise ProjectTrouble(f"{name} leads outside the project.")
    if not os.path.isfile(project.folder / name):
        raise ProjectTrouble(f"there is no file {name}, which its `python_requirements` names.")
    # An environment cannot be moved, nor outlast its Python.
    machine = (source.cache, sys.version, sys.base_prefix, servers_runtime().ansible_version)
    key = python_key(project, name, source.generation if on_node else "", *machine)

    def build_in(target: Path) -> None:
        programs.say(f"Building the runtime from {name} with uv", built=True)
        _Builder(source, project, programs, target).build(name)

    folder, is_new = provide(
        source, RUNTIMES, key, programs, build_in, has_loose_versions(project, name)
    )
    if folder is None:
        return None
    version = _ansible_in(folder)
    how = "Built the runtime" if is_new else "Using the cached runtime"
    programs.say(f"{how} of {name}, with ansible-core {version}", ansible_version=version)
    return Runtime(str(folder / "bin" / "python"), version, folder)


def lend_mitogen(runtime: Runtime, scratch: Scratch) -> None:
    """Mitogen is plain Python, so a runtime that has none can use the server's."""
    if runtime.folder and any(runtime.folder.glob("lib/python*/site-packages/ansible_mitogen")):
        return
    scratch.lent_packages.mkdir()
    for name in ("mitogen", "ansible_mitogen"):
        if not (found := importlib.util.find_spec(name)) or not found.origin:
            raise CannotRun(Reason.INTERNAL, "Mitogen is not installed where this run started.")
        (scratch.lent_packages / name).symlink_to(Path(found.origin).parent)


def _ansible_in(folder: Path) -> str:
    """Read from a name, since the environment's own code may only run in the sandbox."""
    for found in folder.glob("lib/python*/site-packages/ansible_core-*.dist-info"):
        return found.stem.removeprefix("ansible_core-")
    raise ProjectTrouble("its runtime has no ansible-core. Reinstall its requirements.")


class _Builder:
    """Building a package runs its code, so uv runs in the sandbox if that is on."""

    def __init__(
        self,
        source: Source,
        project: ProjectFiles,
        programs: Programs,
        target: Path,
    ) -> None:
        self._project, self._programs, self._target = project, programs, target
        self._work = target / ".work"
        self._env = {
            new: value
            for old, new in _AS_UV_NAMES_IT.items()
            if (value := source.env.get(old) or os.environ.get(old)) and new not in os.environ
        }
        self._env |= source.env | {
            # No cache is shared: through it, one project could put its code into another.
            "UV_CACHE_DIR": str(self._work / "cache"),
            "TMPDIR": str(self._work),
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_SYSTEM_CERTS": "1",
            "UV_NO_PROGRESS": "1",
            "UV_NO_WRAP": "1",
            **_only_the_machines_settings(is_sandboxed=bool(programs.sandbox)),
            "NO_COLOR": "1",
        }
        checkout = [] if source.folder else [project.root]
        self._sandbox = programs.confined([project.root], [target, *checkout])

    def build(self, name: str) -> None:
        self._work.mkdir()
        text = without_editable_git(self._project, name)
        file = name if text is None else str(self._write("requirements.txt", text))
        python, pins = self._choose(name, file)
        made = self._uv(
            "venv", "--allow-existing", "--no-project", "--python", python, self._target
        )
        if made.ok:
            # The checkout that an editable package would point to is gone after this run.
            options = [
                f"--python={self._target}",
                "--compile-bytecode",
                "--no-editable",
                "--no-sources",
            ]
            wanted = [f"--requirements={file}", *self._our_additions(pins)]
            made = self._uv("pip", "install", *options, *wanted, show=True)
        if not made.ok:
            raise ProjectTrouble(f"uv could not install {name}. {made.last_words}")
        _ansible_in(self._target)
        shutil.rmtree(self._work, ignore_errors=True)

    def _our_additions(self, pins: str) -> list[str]:
        """As few as will do: a file with `--require-hashes` allows only exact constraints."""
        exact = "\n".join(_ANY_PINNED.findall(pins)) if _PINNED.search(pins) else _CONSTRAINTS
        constraints = f"--constraints={self._write('constraints.txt', exact)}"
        return [constraints] if _WANTED_BY_THE_FILE_TOO.search(pins) else [constraints, REQUIREMENT]

    def _choose(self, name: str, file: str) -> tuple[str, str]:
        """A Python, and the versions for it: the server's ansible-core, if the file allows that."""
        constraints = self._write("constraints.txt", _CONSTRAINTS)
        options = [f"--constraints={constraints}", "--annotation-style=line", "--no-sources"]
        ours = self._write("ansible.txt", REQUIREMENT)
        fitting, failures = [], []
        for minor, python in _pythons():
            # uv prefers the versions that its output file has already.
            pins = self._write("pins.txt", f"ansible-core=={servers_runtime().ansible_version}")
            files = [f"--python={python}", f"--output-file={pins}", "--", str(ours), file]
            done = self._uv("pip", "compile", "--quiet", *options, *files)
            if not done.ok:
                failures.append(done)
                if "Python" not in failures[0].errors:
                    break
            elif pinned := _PINNED.search(pins.read_text(errors="replace")):
                fitting.append((python, pinned.string))
                if minor <= _NEWEST_PYTHON.get(minor_version(pinned[1]), minor):
                    return fitting[-1]
            else:
                return python, ""
        if fitting:
            return fitting[0]
        raise ProjectTrouble(f"uv could not install {name}. {_explain(failures[0])}")

    def _write(self, name: str, text: str) -> Path:
        (path := self._work / name).unlink(missing_ok=True)
        path.write_text(text)
        return path

    def _uv(self, *arguments: str | Path, show: bool = False) -> Finished:
        command, folder = [find_uv_bin(), *arguments], self._project.folder
        if not self._sandbox:
            return self._programs.run(command, folder, self._programs.env | self._env, show)
        # A credential's variables must act only inside, and be on no command line.
        settings = "".join(f"--setenv\0{name}\0{value}\0" for name, value in self._env.items())
        with os.fdopen(memory_file("settings"), "w+b", buffering=0) as file:
            file.write(os.fsencode(settings))
            file.seek(0)
            command = [*self._sandbox, "--args", "0", *command]
            return self._programs.run(command, folder, show=show, stdin=file.fileno())


def _only_the_machines_settings(is_sandboxed: bool) -> dict[str, str]:
    """pip does not read a repository's uv.toml or `[tool.uv]`, so they change nothing here."""
    own = [] if is_sandboxed else [os.path.expanduser("~/.config/uv/uv.toml")]
    files = [os.environ.get("UV_CONFIG_FILE", ""), *own, "/etc/uv/uv.toml"]
    file = next(filter(os.path.isfile, files), None)
    return {"UV_CONFIG_FILE": file} if file else {"UV_NO_CONFIG": "1"}


def _pythons() -> Iterator[tuple[int, str]]:
    """The server's own, then the others on the PATH, each with its minor version."""
    yield sys.version_info.minor, os.path.realpath(sys.executable)
    for minor in _PYTHONS:
        if minor != sys.version_info.minor and (path := shutil.which(f"python3.{minor}")):
            yield minor, path


def _explain(failure: Finished) -> str:
    cause = failure.last_words
    if refusal := _REFUSED.search(failure.errors):
        return f"The package index has refused the login ({refusal[0]}). Check its token. {cause}"
    if "No solution" not in failure.errors:
        return cause
    cause = cause.partition("cause: ")[2] or cause
    tried = " or ".join(f"3.{minor}" for minor, _ in _pythons())
    if re.search(r"(requires|depends on) Python ?[<>]", cause):
        return f"It needs another Python than {tried}. Install one on the PATH. {cause}"
    if _OUR_BOUNDS.search(cause):
        return f"playdeck runs ansible-core {RANGE}. {cause}"
    return cause

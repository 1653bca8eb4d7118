"""What to set when a run fails because Ansible itself lacks a Python library."""

import re
from pathlib import Path

from webapp.common.project_contents import find_contents
from webapp.rundir.job import Source

_LACKS_LIBRARY = re.compile(
    r"No module named|Failed to import the required Python library|[Yy]ou need to install"
    r"|requires? (the )?\S+ (python )?(library|package)|\S+ (python )?(library|package) is required"
    r"|(paramiko|pylibssh|passlib|winrm|requests)\b[\w ]* (is not|must be) installed",
)
_MODULES_PYTHON = re.compile(r"'s Python (/\S*?)\.?(\s|$)")


class MissingLibrary:
    def __init__(self, project: Source | None, folder: Path, python: str) -> None:
        self._project = project
        self._folder = folder
        self._python = python

    def is_named_in(self, text: str) -> bool:
        """A module on a host runs on that host's Python, which no runtime changes."""
        if not _LACKS_LIBRARY.search(text):
            return False
        python = _MODULES_PYTHON.search(text)
        return python is None or Path(python[1]).parent == Path(self._python).parent

    def advice(self) -> str:
        start = "Ansible lacks a Python library."
        if self._project is None or (self._project.tree and not self._project.python_requirements):
            return f"{start} Run this in a project whose `python_requirements` lists it."
        if file := self._project.python_requirements:
            return f"{start} Add it to {file}."
        own = self._project.folder and Path(self._project.folder, self._project.directory)
        found = find_contents(Path(own or self._folder)).python_requirements
        file = found[0] if found else "a pip requirements file that lists it"
        return f"{start} Set `python_requirements` of project {self._project.name} to {file}."

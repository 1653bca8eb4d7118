"""What to set when a run fails because Ansible itself lacks a Python library, or a collection."""

import os
import re
from pathlib import Path

from playdeck.formats.project_contents import find_contents
from webapp.rundir.job import Source

_LACKS_LIBRARY = re.compile(
    r"No module named|Failed to import the required Python library|[Yy]ou need to install"
    r"|requires? (the )?\S+ (python )?(library|package)|\S+ (python )?(library|package) is required"
    r"|(paramiko|pylibssh|passlib|winrm|requests)\b[\w ]* (is not|must be) installed",
)
_LACKS_COLLECTION = re.compile(
    r"(?:No module named 'ansible_collections\.|unable to locate collection "
    r"|resolve module/action '"
    r"|(?:filter|test) named '|[Uu]nknown plugin '|[Tt]he (?:role|\w+ plugin) '|lookup plugin \()"
    r"(?!ansible\.(?:builtin|legacy))(\w+)\.(\w+)"
)
_MODULES_PYTHON = re.compile(r"'s Python (/\S*?)\.?(\s|$)")


class MissingLibrary:
    def __init__(self, project: Source | None, folder: Path, python: str) -> None:
        self.collections: list[Path] = []
        """The folders in which Ansible looks for them."""
        self._project = project
        self._folder = folder
        self._python = python

    def is_named_in(self, text: str) -> bool:
        """A module on a host runs on that host's Python, which no runtime changes."""
        if not _LACKS_LIBRARY.search(text.replace("No module named 'ansible_collections", "")):
            return False
        python = _MODULES_PYTHON.search(text)
        return python is None or Path(python[1]).parent == Path(self._python).parent

    def on_collection(self, message: str) -> str | None:
        for namespace, name in _LACKS_COLLECTION.findall(message):
            path = Path("ansible_collections", namespace, name)
            if not any(os.path.isdir(each / path) for each in self.collections):
                where = "the project's" if self._project else "a project's"
                return (
                    f"The collection {namespace}.{name} is not installed. Add "
                    f"`collections: [{namespace}.{name}]` to {where} requirements.yml."
                )
        return None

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

"""The folder that `--tree` names, and where the command line's paths are in it."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from playdeck.cli.tree.listing import list_folder, visible_in

_REQUIREMENTS = ("requirements.yml", "roles/requirements.yml", "requirements.yaml")
_LEFT_BY_PROGRAMS = (".pyc", ".retry", ".swp", ".bak", ".orig", "~")


class LocalTree:
    def __init__(self, folder: Path, directory_of_project: str | None) -> None:
        self.name = str(folder)
        self.root = folder.resolve()
        self.listing = list_folder(self.root)
        self.working = self._working_folder(directory_of_project or ".")
        """Where Ansible runs."""

    def find(self, given: str) -> str | None:
        """The path from `working` of what the user has named, if that is in the tree.

        It is looked for from where the user stands, and then from `working`.
        """
        for start in (Path.cwd(), self.working):
            path = Path(os.path.abspath(start / os.path.expanduser(given)))
            # A linked file stays so: Ansible looks for roles and variables beside the link.
            place = Path(os.path.realpath(path.parent), path.name)
            real = Path(os.path.realpath(path))
            if given and os.path.exists(path) and real.is_relative_to(self.root):
                place = place if place.is_relative_to(self.root) else real
                self._include(place)
                self._include(real)
                return os.path.relpath(place, self.working)
        return None

    def playbook(self, given: str) -> str:
        if found := self.find(given):
            return found
        if os.path.exists(given):
            raise click.UsageError(f"{given} is outside the tree {self.name}.")
        return given  # It may be a collection's. If not, the server says what is near.

    def left_out_of(self, needed: Path) -> Iterator[Path]:
        """What of this file or folder is not sent, though the server will not have it either."""
        real = Path(os.path.realpath(needed))
        if not real.is_relative_to(self.root):
            yield needed
            return
        path = str(real.relative_to(self.root))
        if path != "." and not self.listing.has(path):
            is_from_galaxy = any((self.working / each).exists() for each in _REQUIREMENTS)
            if not (is_from_galaxy and real.is_dir() and not path.endswith("_vars")):
                yield real
        elif real.is_dir():
            for each in visible_in(self.root, path):
                is_file = (self.root / each).is_file() and not each.endswith(_LEFT_BY_PROGRAMS)
                if is_file and each not in self.listing.paths:
                    yield self.root / each

    def _include(self, place: Path) -> None:
        path = str(place.relative_to(self.root))
        if path != "." and not self.listing.has(path):
            self.listing.add(path)
            self.listing.notes.append(f"{path} is ignored or hidden, but is sent as you name it.")

    def _working_folder(self, of_project: str) -> Path:
        here = Path.cwd()
        if here.is_relative_to(self.root) and (here / "ansible.cfg").is_file():
            return here
        own = Path(os.path.realpath(self.root / of_project))
        return own if own.is_dir() and own.is_relative_to(self.root) else self.root

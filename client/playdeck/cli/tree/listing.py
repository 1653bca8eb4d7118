"""Which files of a folder are sent: what git tracks or would track, or all but hidden ones."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from playdeck.errors import Refused

# A git hook sets these for its own repository, and they would mislead git in a submodule.
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_STATUSES = {"A": "added", "D": "deleted"}


@dataclass
class Listing:
    root: Path
    paths: set[str] = field(default_factory=set)
    """Files, links and empty folders, from `root`."""
    commit: str | None = None
    changes: dict[str, str] = field(default_factory=dict)
    """By path, how it differs from `commit`."""
    notes: list[str] = field(default_factory=list)

    def has(self, path: str) -> bool:
        """The file, or anything in the folder."""
        return path in self.paths or any(each.startswith(f"{path}/") for each in self.paths)

    def add(self, path: str) -> None:
        """For what the user has named, which is sent even if it is ignored or hidden."""
        found = set(visible_in(self.root, path)) if _is_folder(self.root / path) else {path}
        self.changes |= dict.fromkeys(found - self.paths, "added")
        self.paths |= found


def list_folder(root: Path) -> Listing:
    """`root` is a real path."""
    listing = Listing(root)
    if not _is_in_git(root):
        listing.paths.update(visible_in(root, ""))
        return listing
    _add_repository(listing, "")
    if head := _git(root, "rev-parse", "--verify", "--quiet", "HEAD", may_fail=True):
        listing.commit = head[0].strip()
        options = ("--name-status", "--no-renames", "--ignore-submodules=none", "--relative")
        words = _git(root, "diff", "-z", *options, "HEAD", "--")
        for status, path in zip(words[::2], words[1::2], strict=True):
            # After `git rm --cached`, a file is both deleted and new.
            is_both = path in listing.changes
            listing.changes[path] = "modified" if is_both else _STATUSES.get(status, "modified")
    return listing


def visible_in(root: Path, folder: str) -> Iterator[str]:
    try:
        names = [each for each in os.listdir(root / folder) if not each.startswith(".")]
    except OSError as error:
        raise Refused(f"{root / folder} cannot be read: {error.strerror}.") from None
    if folder and not names:
        yield folder
    for path in (os.path.normpath(os.path.join(folder, name)) for name in names):
        yield from visible_in(root, path) if _is_folder(root / path) else [path]


def _add_repository(listing: Listing, folder: str) -> None:
    top = listing.root / folder
    new = set(_git(top, "ls-files", "-z", "--others", "--exclude-standard"))
    for name in {*_git(top, "ls-files", "-z", "--cached"), *new}:
        path = os.path.normpath(os.path.join(folder, name))
        real = listing.root / path
        # git still lists a deleted file, also where a link has taken its folder's place.
        if not os.path.lexists(real) or real.parent.resolve() != real.parent:
            continue
        if name in new:
            listing.changes[path] = "added"
        if not _is_folder(real):
            listing.paths.add(path)
        elif os.path.lexists(real / ".git"):
            _add_repository(listing, path)
        elif not any(real.iterdir()):
            listing.paths.add(path)
            listing.notes.append(f"{path} is empty. If it is a submodule, check it out.")


def _is_in_git(root: Path) -> bool:
    """A folder that its repository ignores as a whole is no part of that."""
    if os.path.lexists(root / ".git"):
        return True
    if not any(os.path.lexists(each / ".git") for each in root.parents):
        return False
    is_ignored = _git(root.parent, "check-ignore", f"./{root.name}", may_fail=True)
    return not is_ignored or bool(_git(root, "ls-files", "-z"))


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _git(folder: Path, *arguments: str, may_fail: bool = False) -> list[str]:
    """There is no way round a failure: without git, ignored secrets would be sent too."""
    env = {name: value for name, value in os.environ.items() if name not in _OF_ONE_REPOSITORY}
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True)
    except OSError as error:
        message = f"{folder} is in a git repository, but git cannot be run: {error.strerror}."
        raise Refused(message) from None
    if done.returncode and not (may_fail and done.returncode == 1):
        raise Refused(f"git cannot list {folder}: {done.stderr.decode(errors='replace').strip()}")
    return [os.fsdecode(each) for each in done.stdout.split(b"\0") if each]

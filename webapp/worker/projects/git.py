"""Making a run's own checkout of a git project."""

import os
import re
import shutil
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from playdeck.formats.project_files import is_inside
from webapp.common.git_urls import transport_of
from webapp.rundir.job import Source
from webapp.worker.projects.mirror import Mirror, cause_of, hash_name_of, without_password
from webapp.worker.projects.programs import Programs, ProjectTrouble

LEAVE_POINTERS = [
    word
    for setting in ("process=", "smudge=", "required=false")
    for word in ("-c", f"filter.lfs.{setting}")
]
"""Options for git, on a machine where it would download each file anew for every checkout."""

_POINTER = b"version https://git-lfs.github.com/spec/"
_DEEPEST_SUBMODULE = 8
_LARGEST_HISTORY_FOR_A_NODE = 32 << 20


class History(Enum):
    """How a checkout gets the repository's history from the cache."""

    LINKED = auto()
    COPIED = auto()
    """Through a hard link, a sandboxed run could change the cache."""
    SENT = auto()
    """To a node, unless it is too large."""


class Fetched(NamedTuple):
    commit: str
    branch: str | None
    is_newest: bool
    """Whether the project's own ref is at this commit now."""


def submodule_url(parent: str, url: str) -> str:
    """Resolve `./` and `../` against the parent's URL, as git does."""
    base, separator = parent.rstrip("/"), "/"
    if not url.startswith(("./", "../")):
        return url
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            cut = "/" if "/" in base else ":"
            base, separator = base.rpartition(cut)[0], cut
    return f"{base}{separator}{url}"


class Checkout:
    """Nothing in it refers to the cache, so a later fetch cannot change it."""

    def __init__(self, source: Source, programs: Programs, history: History) -> None:
        self._source = source
        self._programs = programs
        self._history = history

    def make(self, target: Path, is_the_runs: bool, own_branch: str | None) -> Fetched:
        """`own_branch` is where the project's own ref was last seen to lead."""
        source = self._source
        mirror = Mirror(source, source.git_url or "", self._programs)
        if source.offline:
            fetched = Fetched(source.ref or "", None, is_newest=False)
            self._take_one_commit(mirror, fetched.commit, target)
        else:
            ref = source.ref or "default branch"
            self._programs.say(f"Fetching project {source.name} from {mirror.url} ({ref})")
            with mirror.lock():
                fetched = self._fetch(mirror, own_branch)
                self._clone(mirror, fetched.commit, target)
        self._write_files(mirror, target, fetched.commit, fetched.branch)
        subject = self._git(target, "log", "-1", "--no-show-signature", "--format=%s").strip()[:200]
        # A run records any event's `commit` as its own.
        recorded = {"commit": fetched.commit} if is_the_runs else {}
        self._programs.say(f"Project {source.name} is at {fetched.commit}: {subject}", **recorded)
        self._add_submodules(mirror, target)
        return fetched

    def _fetch(self, mirror: Mirror, own_branch: str | None) -> Fetched:
        source = self._source
        commit = mirror.update(source.ref)
        if source.tells_default_branch:
            self._programs.say("", default_branch=mirror.default_branch())
        if source.published_only and not mirror.is_published(commit):
            raise ProjectTrouble(
                f"no branch or tag has the commit of {source.ref}, so only an editor can choose it."
            )
        if source.line_of and not mirror.has_stood_at(source.line_of, commit):
            raise ProjectTrouble(f"{source.line_of} has never been at the commit {commit}.")
        # A push, a rerun or an approval names a commit, which may well be the branch's newest.
        if own_branch and source.ref == commit == mirror.head_of(own_branch):
            return Fetched(commit, own_branch, is_newest=True)
        branch = mirror.branch_at(commit, source.ref)
        is_own = source.ref == source.own_ref or bool(branch and branch == own_branch)
        return Fetched(commit, branch, is_own)

    def _clone(self, mirror: Mirror, commit: str, target: Path) -> None:
        if self._history is History.SENT and mirror.size() > _LARGEST_HISTORY_FOR_A_NODE:
            self._programs.say(
                f"The history of {without_password(mirror.url)} is larger than "
                f"{_LARGEST_HISTORY_FOR_A_NODE >> 20} MB, so the node gets one commit and no tags"
            )
            self._take_one_commit(mirror, commit, target)
            return
        target.mkdir(exist_ok=True)
        options = ["--quiet", "--local", "--no-checkout", "--template=", "--origin=origin"]
        options += ["--no-hardlinks"] if self._history is History.COPIED else []
        self._git(target, "clone", *options, "--", str(mirror.path), ".")

    def _take_one_commit(self, mirror: Mirror, commit: str, target: Path) -> None:
        """This needs no lock."""
        target.mkdir(exist_ok=True)
        self._git(
            target, "init", "--quiet", "--template=", f"--object-format={hash_name_of(commit)}"
        )
        options = ["--quiet", "--keep", "--depth=1", "--no-auto-gc"]
        self._git(target, "fetch", *options, "--", str(mirror.path), commit)

    def _write_files(self, mirror: Mirror, target: Path, commit: str, branch: str | None) -> None:
        self._git(target, "config", "--", "remote.origin.url", without_password(mirror.url))
        place = ["-B", branch] if branch and not branch.startswith("-") else ["--detach"]
        self._git(target, "checkout", "--quiet", "--no-recurse-submodules", *place, commit)
        _replace_pointers(self._source, mirror, target, self._programs)

    def _add_submodules(self, parent: Mirror, checkout: Path, depth: int = 0) -> None:
        for path, url, commit in self._submodules(parent, checkout):
            kind = transport_of(url)
            # A repository elsewhere must not pull in one from the server's own disk.
            if kind is None or (kind == "file" and transport_of(parent.url) != "file"):
                raise ProjectTrouble(f"submodule {path} has a URL that is not allowed: {url}")
            if depth >= _DEEPEST_SUBMODULE or not is_inside(checkout, path):
                raise ProjectTrouble(f"submodule {path} is nested too deeply, or leads outside.")
            mirror = Mirror(self._source, url, self._programs)
            if self._source.offline:
                self._take_one_commit(mirror, commit, checkout / path)
            else:
                with mirror.lock():
                    # Its commit is fixed, so a cached copy cannot be stale.
                    if not mirror.find(commit):
                        self._programs.say(
                            f"Fetching submodule {path} from {without_password(url)}"
                        )
                        mirror.update(commit)
                    self._clone(mirror, commit, checkout / path)
            self._write_files(mirror, checkout / path, commit, None)
            self._add_submodules(mirror, checkout / path, depth + 1)

    def _submodules(self, parent: Mirror, checkout: Path) -> Iterator[tuple[str, str, str]]:
        if not (checkout / ".gitmodules").is_file():
            return
        read = ["git", "config", "--null", "--list", "--no-includes", "--blob=HEAD:.gitmodules"]
        if not (listed := self._programs.run(read, checkout)).ok:
            raise ProjectTrouble(f".gitmodules cannot be read. {cause_of(listed)}")
        entries = dict(each.partition("\n")[::2] for each in listed.output.split("\0"))
        sections = {v: k.removesuffix("path") for k, v in entries.items() if k.endswith(".path")}
        staged = self._git(checkout, "ls-files", "--stage", "-z")
        for commit, path in re.findall(r"(?:^|(?<=\0))160000 (\w+) \d\t([^\0]+)", staged):
            if (section := sections.get(path)) and entries.get(f"{section}update") != "none":
                yield path, submodule_url(parent.url, entries.get(f"{section}url", "")), commit

    def _git(self, folder: Path, *arguments: str) -> str:
        done = self._programs.run(["git", *LEAVE_POINTERS, *arguments], folder)
        if not done.ok:
            raise ProjectTrouble(f"it cannot be checked out. {cause_of(done)}")
        return done.output


def _replace_pointers(source: Source, mirror: Mirror, checkout: Path, programs: Programs) -> None:
    listed = programs.run(["git", "ls-files", "-z", ":(attr:filter=lfs)"], checkout).output
    if not (pointers := _pointers(checkout, listed.split("\0"))):
        return
    if not shutil.which("git-lfs"):
        raise ProjectTrouble(f"{pointers[0]} is in Git LFS. Install git-lfs on the server.")
    if not source.offline:
        programs.say(f"Fetching the Git LFS files of {without_password(mirror.url)}")
    fill = ["checkout"] if source.offline else ["pull", "--include=", "--exclude=", "origin"]
    programs.run(["git", "lfs", "install", "--local", "--skip-repo"], checkout)
    # Not with -c, which would also apply to a repository on this machine that is fetched from.
    (storage := mirror.path.with_suffix(".lfs")).mkdir(exist_ok=True)
    programs.run(["git", "config", "lfs.storage", storage], checkout)
    sandbox = programs.confined(writable=[checkout, storage])
    done = programs.run([*sandbox, "git", "lfs", *fill], checkout)
    programs.run(["git", "config", "--unset", "lfs.storage"], checkout)
    if (left := _pointers(checkout, pointers)) and not source.offline:
        raise ProjectTrouble(f"{left[0]} is in Git LFS, and cannot be fetched. {cause_of(done)}")


def _pointers(checkout: Path, paths: list[str]) -> list[str]:
    def is_pointer(path: Path) -> bool:
        if path.is_symlink() or not os.path.isfile(path):
            return False
        with path.open("rb") as file:
            return file.read(len(_POINTER)) == _POINTER

    return [path for path in paths if is_pointer(checkout / path)]

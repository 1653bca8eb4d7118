"""Fetching a repository into the project's cache, and making a run's own checkout from there."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from webapp.common.git_urls import is_special_ref, transport_of
from webapp.common.project_files import is_inside
from webapp.rundir.job import Source
from webapp.worker.host_keys import changed_key_advice
from webapp.worker.projects.programs import Finished, Programs, ProjectTrouble

_BRANCHES_AND_TAGS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_WANTED = "refs/playdeck/wanted"
_COMMIT = re.compile(r"[0-9a-fA-F]{4,40}")
_WHOLE_COMMIT = 40
_DEEPEST_SUBMODULE = 8
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/@\s]*:[^/@\s]*@")
_DAMAGED = re.compile(r"corrupt|bad object|is empty|did not send all necessary|unable to read")
_NOISE = ("Warning: Permanently added", "Please make sure you have", "and the repository exists")
_ADVICE = {
    "Permission denied (": "Give the project a `credential` whose `ssh_key` may read it.",
    "could not read Username": "Give the project a `credential` with a token as its `password`.",
    "Authentication failed": "Check the token, which is the `password` of its `credential`.",
}


def check_out(source: Source, target: Path, programs: Programs, is_the_runs: bool) -> str:
    """Return the commit. Nothing in `target` refers to the cache, so nothing can change it."""
    mirror = _Mirror(source, source.git_url or "", programs)
    if source.offline:
        commit = source.ref or ""
    else:
        ref = source.ref or "default branch"
        programs.say(f"Fetching project {source.name} from {mirror.url} ({ref})")
        commit = mirror.update(source.ref)
        if source.published_only and not mirror.is_published(commit):
            raise ProjectTrouble(
                f"no branch or tag has the commit of {source.ref}, so only an editor can choose it."
            )
    subject = mirror.export(commit, target)
    # A run records any event's `commit` as its own.
    recorded = {"commit": commit} if is_the_runs else {}
    programs.say(f"Project {source.name} is at {commit}: {subject}", **recorded)
    mirror.export_submodules(target)
    return commit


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


class _Mirror:
    """The cache's bare copy of one repository. Updates take its lock; reading needs none."""

    def __init__(self, source: Source, url: str, programs: Programs) -> None:
        self.url = url
        self._source = source
        self._programs = programs
        self._path = Path(source.cache, f"{hashlib.sha256(url.encode()).hexdigest()[:24]}.git")

    def update(self, ref: str | None) -> str:
        """Fetch, and return the commit that `ref` names now."""
        with self._programs.lock(self._path.with_suffix(".lock")):
            fetched = self._fetch_all(ref)
            if not fetched.ok and _DAMAGED.search(fetched.errors):
                shutil.rmtree(self._path)
                fetched = self._fetch_all(ref)
            if "couldn't find remote ref" in fetched.errors:
                if ref:
                    raise self._no_such(ref)
                return self._only_branch()
            self._require(fetched)
            return self._resolve(ref)

    def is_published(self, commit: str) -> bool:
        reaching = ["for-each-ref", "--count=1", f"--contains={commit}", "refs/heads", "refs/tags"]
        return bool(self._git(*reaching).output.strip())

    def export(self, commit: str, target: Path) -> str:
        """Make a shallow repository of one commit, and return the commit's subject."""
        target.mkdir(exist_ok=True)
        for arguments in (
            ["init", "--quiet", "--template="],
            ["fetch", "--quiet", "--keep", "--depth=1", "--no-auto-gc", "--", self._path, commit],
            ["remote", "add", "--", "origin", _USER_AND_PASSWORD.sub("", self.url)],
            ["checkout", "--quiet", "--no-recurse-submodules", "--detach", commit],
            ["log", "-1", "--no-show-signature", "--format=%s"],
        ):
            done = self._programs.run(["git", *map(str, arguments)], target)
            if not done.ok:
                raise ProjectTrouble(f"{commit} cannot be checked out. {_cause(done)}")
        return done.output.strip()[:200]

    def export_submodules(self, checkout: Path, depth: int = 0) -> None:
        for path, url, commit in self._submodules(checkout):
            kind = transport_of(url)
            # A repository elsewhere must not pull in one from the server's own disk.
            if kind is None or (kind == "file" and transport_of(self.url) != "file"):
                raise ProjectTrouble(f"submodule {path} has a URL that is not allowed: {url}")
            if depth >= _DEEPEST_SUBMODULE or not is_inside(checkout, path):
                raise ProjectTrouble(f"submodule {path} is nested too deeply, or leads outside.")
            mirror = _Mirror(self._source, url, self._programs)
            # Its commit is fixed, so a cached copy cannot be stale.
            if not self._source.offline and not mirror._find(commit):
                shown = _USER_AND_PASSWORD.sub("", url)
                self._programs.say(f"Fetching submodule {path} from {shown}")
                mirror.update(commit)
            mirror.export(commit, checkout / path)
            mirror.export_submodules(checkout / path, depth + 1)

    def _submodules(self, checkout: Path) -> Iterator[tuple[str, str, str]]:
        if not (checkout / ".gitmodules").is_file():
            return
        read = ["git", "config", "--null", "--list", "--no-includes", "--blob=HEAD:.gitmodules"]
        if not (listed := self._programs.run(read, checkout)).ok:
            raise ProjectTrouble(f".gitmodules cannot be read. {_cause(listed)}")
        entries = dict(each.partition("\n")[::2] for each in listed.output.split("\0"))
        sections = {v: k.removesuffix("path") for k, v in entries.items() if k.endswith(".path")}
        staged = self._programs.run(["git", "ls-files", "--stage", "-z"], checkout).output
        for commit, path in re.findall(r"(?:^|(?<=\0))160000 (\w+) \d\t([^\0]+)", staged):
            if (section := sections.get(path)) and entries.get(f"{section}update") != "none":
                yield path, submodule_url(self.url, entries.get(f"{section}url", "")), commit

    def _fetch_all(self, ref: str | None) -> Finished:
        if not self._git("rev-parse", "--git-dir").ok:
            shutil.rmtree(self._path, ignore_errors=True)
            self._require(self._git("init", "--quiet", "--bare", "--template="))
        # We hold the lock, so these are what a killed git left.
        for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
            for leftover in self._path.glob(pattern):
                leftover.unlink()
        special = [f"+{ref or 'HEAD'}:{_WANTED}"] if is_special_ref(ref) else []
        return self._fetch(*_BRANCHES_AND_TAGS, *special)

    def _fetch(self, *refspecs: str) -> Finished:
        return self._git("fetch", "--quiet", "--prune", "--no-tags", "--", self.url, *refspecs)

    def _resolve(self, ref: str | None) -> str:
        if ref is None or is_special_ref(ref):
            names = [_WANTED]
        elif ref.startswith("refs/") or (_COMMIT.fullmatch(ref) and len(ref) == _WHOLE_COMMIT):
            names = [ref]
        else:
            names = [f"refs/heads/{ref}", f"refs/tags/{ref}"]
            names += [ref] if _COMMIT.fullmatch(ref) else []
        commit = next(filter(None, map(self._find, names)), None)
        if commit is None and names == [ref] and _COMMIT.fullmatch(names[0]):
            self._fetch(f"+{ref}:{_WANTED}")  # It may be on no branch, as in a pull request.
            commit = self._find(names[0])
        if commit is None:
            raise self._no_such(ref or "HEAD")
        return commit

    def _only_branch(self) -> str:
        """A repository made by `git init --bare` may name a default branch that nobody pushed."""
        self._require(self._fetch(*_BRANCHES_AND_TAGS))
        match self._branches():
            case []:
                raise ProjectTrouble(f"{self.url} is empty. Push a commit to it.")
            case [branch]:
                return self._resolve(f"refs/heads/{branch}")
            case branches:
                choices = ", ".join(branches[:10])
                raise ProjectTrouble(f"{self.url} has no default branch. Set `ref`: {choices}.")

    def _find(self, name: str) -> str | None:
        found = self._git("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
        return found.output.strip() if found.ok else None

    def _branches(self) -> list[str]:
        return self._git("for-each-ref", "--format=%(refname:strip=2)", "refs/heads").output.split()

    def _no_such(self, ref: str) -> ProjectTrouble:
        branches = ", ".join(self._branches()[:10])
        known = f" Its branches: {branches}." if branches else ""
        url = _USER_AND_PASSWORD.sub("", self.url)
        return ProjectTrouble(f"{url} has no branch, tag or commit {ref}.{known}")

    def _require(self, done: Finished) -> None:
        if not done.ok:
            url = _USER_AND_PASSWORD.sub("", self.url)
            raise ProjectTrouble(f"{url} cannot be fetched. {_cause(done)}")

    def _git(self, *arguments: str) -> Finished:
        command = ["git", f"--git-dir={self._path}", *arguments]
        return self._programs.run(command, self._programs.folder)


def _cause(done: Finished) -> str:
    lines = [line for line in done.errors.splitlines() if line and not line.startswith(_NOISE)]
    advice = [text for sign, text in _ADVICE.items() if sign in done.errors]
    advice += filter(None, [changed_key_advice(done.errors)])
    return " ".join([*advice, "git said:", *lines[-4:]])

"""The cache's bare copy of a repository, from which runs make their checkouts."""

import re
import shutil
from contextlib import AbstractContextManager

from webapp.common.git_urls import is_special_ref, mirror_path
from webapp.rundir.job import Source
from webapp.worker.host_keys import changed_key_advice
from webapp.worker.projects.programs import Finished, Programs, ProjectTrouble

_BRANCHES_AND_TAGS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_WANTED = "refs/playdeck/wanted"
_COMMIT = re.compile(r"[0-9a-fA-F]{4,64}")
_WHOLE_COMMIT = (40, 64)
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/@\s]*:[^/@\s]*@")
_UNUSABLE = re.compile(
    r"mismatched algorithms|does not support our object format"
    r"|corrupt|bad object|is empty|did not send all necessary|unable to read"
)
_NOISE = ("Warning: Permanently added", "Please make sure you have", "and the repository exists")
_LACKS = re.compile(r"Permission denied \(|could not read Username|appear to be a git repo")
_IN_SANDBOX = " in the sandbox, which hides the keys and the folders of the server's account"
_ADVICE = {
    "Permission denied (": "Give the project a `credential` whose `ssh_key` may read it.",
    "could not read Username": "Give the project a `credential` with a token as its `password`.",
    "Authentication failed": "Check the token, which is the `password` of its `credential`.",
}


def hash_name_of(commit: str) -> str:
    return "sha256" if len(commit) == _WHOLE_COMMIT[1] else "sha1"


def without_password(url: str) -> str:
    return _USER_AND_PASSWORD.sub("", url)


class Mirror:
    """Hold `lock` to update it or to clone it."""

    def __init__(self, source: Source, url: str, programs: Programs) -> None:
        self.url = url
        self._programs = programs
        self.path = mirror_path(source.cache, url)

    def lock(self) -> AbstractContextManager[None]:
        return self._programs.lock(self.path.with_suffix(".lock"))

    def update(self, ref: str | None) -> str:
        """Fetch, and return the commit that `ref` names now."""
        fetched = self._fetch_all(ref)
        if not fetched.ok and _UNUSABLE.search(fetched.errors):
            self._create(self._hash_name())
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

    def has_stood_at(self, ref: str, commit: str) -> bool:
        """Not at the commits of a branch that was merged into it."""
        line = self._git("rev-list", "--first-parent", self.update(None if ref == "HEAD" else ref))
        return commit in line.output.split()

    def default_branch(self) -> str | None:
        listed = self._git_at_remote("ls-remote", "--symref", "--", self.url, "HEAD")
        self._require(listed)
        named = re.match(r"ref: refs/heads/(\S+)\tHEAD", listed.output)
        return named[1] if named else next(iter(self._branches()), None)

    def head_of(self, branch: str) -> str | None:
        return self.find(f"refs/heads/{branch}")

    def branch_at(self, commit: str, ref: str | None) -> str | None:
        """The branch that a clone of `ref` would be on. git names the default one's commit only."""
        names = self._branches(f"--points-at={commit}")
        if ref not in (None, "HEAD"):
            return next((name for name in names if ref in (name, f"refs/heads/{name}")), None)
        return min(names, key=lambda name: name not in ("main", "master"), default=None)

    def size(self) -> int:
        return sum(path.stat().st_size for path in (self.path / "objects").glob("*/*"))

    def _hash_name(self) -> str:
        first = self._git_at_remote("ls-remote", "--", self.url).output.partition("\t")[0]
        return hash_name_of(first)

    def _create(self, hash_name: str) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        options = ["--quiet", "--bare", "--template=", f"--object-format={hash_name}"]
        self._require(self._git("init", *options))

    def _fetch_all(self, ref: str | None) -> Finished:
        if not self._git("rev-parse", "--git-dir").ok:
            self._create("sha1")
        # We hold the lock, so these are what a killed git left.
        for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
            for leftover in self.path.glob(pattern):
                leftover.unlink()
        special = [f"+{ref or 'HEAD'}:{_WANTED}"] if is_special_ref(ref) else []
        return self._fetch(*_BRANCHES_AND_TAGS, *special)

    def _fetch(self, *refspecs: str) -> Finished:
        # With --keep the objects stay in packs, which are few files for a clone to link.
        options = ["--quiet", "--keep", "--prune", "--no-tags", "--update-shallow"]
        return self._git_at_remote("fetch", *options, "--", self.url, *refspecs)

    def _resolve(self, ref: str | None) -> str:
        if ref is None or is_special_ref(ref):
            names = [_WANTED]
        elif ref.startswith("refs/") or (_COMMIT.fullmatch(ref) and len(ref) in _WHOLE_COMMIT):
            names = [ref]
        else:
            names = [f"refs/heads/{ref}", f"refs/tags/{ref}"]
            names += [ref] if _COMMIT.fullmatch(ref) else []
        commit = next(filter(None, map(self.find, names)), None)
        if commit is None and names == [ref] and _COMMIT.fullmatch(names[0]):
            self._fetch(f"+{ref}:{_WANTED}")  # It may be on no branch, as in a pull request.
            commit = self.find(names[0])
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

    def find(self, name: str) -> str | None:
        found = self._git("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
        return found.output.strip() if found.ok else None

    def _branches(self, *options: str) -> list[str]:
        listed = self._git("for-each-ref", "--format=%(refname:strip=2)", *options, "refs/heads")
        return listed.output.split()

    def _no_such(self, ref: str) -> ProjectTrouble:
        branches = ", ".join(self._branches()[:10])
        known = f" Its branches: {branches}." if branches else ""
        url = without_password(self.url)
        return ProjectTrouble(f"{url} has no branch, tag or commit {ref}.{known}")

    def _require(self, done: Finished) -> None:
        if not done.ok:
            raise not_fetched(self.url, done, self._programs)

    def _git_at_remote(self, *arguments: str) -> Finished:
        sandbox = self._programs.confined(writable=[self.path])
        command = [*sandbox, "git", f"--git-dir={self.path}", *arguments]
        return self._programs.run(command, self._programs.folder)

    def _git(self, *arguments: str) -> Finished:
        command = ["git", f"--git-dir={self.path}", *arguments]
        return self._programs.run(command, self._programs.folder)


def not_fetched(url: str, done: Finished, programs: Programs) -> ProjectTrouble:
    where = _IN_SANDBOX if programs.sandbox and _LACKS.search(done.errors) else ""
    cause = " ".join(filter(None, [changed_key_advice(done.errors, programs.job), cause_of(done)]))
    return ProjectTrouble(f"{without_password(url)} cannot be fetched{where}. {cause}")


def cause_of(done: Finished) -> str:
    lines = [line for line in done.errors.splitlines() if line and not line.startswith(_NOISE)]
    advice = [text for sign, text in _ADVICE.items() if sign in done.errors]
    return " ".join([*advice, "git said:", *lines[-4:]])

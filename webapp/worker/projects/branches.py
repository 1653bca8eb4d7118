"""The roles and collections that follow a git branch: finding their commits, and pinning them."""

import hashlib
import re
from pathlib import Path

from webapp.common.git_urls import transport_of
from webapp.rundir.job import Source
from webapp.worker.projects.mirror import not_fetched, without_password
from webapp.worker.projects.programs import Programs
from webapp.worker.projects.requirements import ProjectFiles, Requirement, galaxy_requirements

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_TAG = "tag"


def follow(source: Source, project: ProjectFiles, programs: Programs) -> list[Requirement]:
    """The requirements, each branch at its commit. `source.branches` gets those that it lacked."""
    wanted = galaxy_requirements(project)
    for each in wanted:
        if (
            not each.git_url
            or transport_of(each.git_url) is None
            or _COMMIT.fullmatch(each.version)
        ):
            continue
        branch = "HEAD" if each.version in ("", "*") else each.version
        branch = re.sub(r"^(refs/heads|(refs/)?(remotes/)?origin)/", "", branch)
        key = f"{without_password(each.git_url)}#{branch}"
        commit = source.branches.get(key) or _newest(source, each.git_url, branch, programs)
        if commit is None or commit == _TAG:
            continue
        source.branches[key] = each.commit = commit
        programs.say(f"The requirement {key} is at {commit}", branches={key: commit})
    return wanted


def _newest(source: Source, url: str, branch: str, programs: Programs) -> str | None:
    """What was found is noted: a tag is never asked for again, and a poll asks nothing."""
    name = hashlib.sha256(f"{url}#{branch}".encode()).hexdigest()[:24]
    noted = Path(source.cache, "branches", name)
    last = noted.read_text() if noted.exists() else None
    if source.offline or (last == _TAG and source.requirements in ("install", "resolve")):
        return last
    ref = branch if branch == "HEAD" else f"refs/heads/{branch}"
    command = [*programs.confined(), "git", "ls-remote", "--", url, ref, f"refs/tags/{branch}"]
    if not (done := programs.run(command, programs.folder)).ok:
        raise not_fetched(url, done, programs)
    commits = {name: commit for commit, name in map(str.split, done.output.splitlines())}
    # A branch that is missing may yet be pushed. Galaxy says what is wrong with it.
    found = commits.get(ref) or (_TAG if f"refs/tags/{branch}" in commits else None)
    if found and found != last:
        noted.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        noted.write_text(found)
    return found

"""Git LFS. Without it, a checkout holds small pointer files and git reports success."""

import os
import shutil
from pathlib import Path

from webapp.rundir.job import Source
from webapp.worker.projects.mirror import Mirror, cause_of, without_password
from webapp.worker.projects.programs import Programs, ProjectTrouble

LEAVE_POINTERS = [
    word
    for setting in ("process=", "smudge=", "required=false")
    for word in ("-c", f"filter.lfs.{setting}")
]
"""Options for git, on a machine where it would download each file anew for every checkout."""

_POINTER = b"version https://git-lfs.github.com/spec/"


def replace_pointers(source: Source, mirror: Mirror, checkout: Path, programs: Programs) -> None:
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

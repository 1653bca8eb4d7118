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
    lfs = ["git", "-c", f"lfs.storage={mirror.path.with_suffix('.lfs')}", "lfs"]
    programs.run([*lfs, "install", "--local", "--skip-repo"], checkout)
    if source.offline:
        programs.run([*lfs, "checkout"], checkout)
        return
    programs.say(f"Fetching the Git LFS files of {without_password(mirror.url)}")
    done = programs.run([*lfs, "pull", "--include=", "--exclude=", "origin"], checkout)
    if left := _pointers(checkout, pointers):
        raise ProjectTrouble(f"{left[0]} is in Git LFS, and cannot be fetched. {cause_of(done)}")


def _pointers(checkout: Path, paths: list[str]) -> list[str]:
    def is_pointer(path: Path) -> bool:
        if path.is_symlink() or not os.path.isfile(path):
            return False
        with path.open("rb") as file:
            return file.read(len(_POINTER)) == _POINTER

    return [path for path in paths if is_pointer(checkout / path)]

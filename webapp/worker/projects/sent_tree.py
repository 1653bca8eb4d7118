"""Unpacking a tree that was sent with the run. The web process has checked its size already."""

import base64
import io
from pathlib import Path

from webapp.common.filtering_tar import tarfile
from webapp.rundir.job import Source
from webapp.worker.projects.programs import ProjectTrouble


def unpack(source: Source, folder: Path) -> None:
    if not source.archive:
        raise ProjectTrouble("it was deleted with its run.")
    folder.mkdir(exist_ok=True)
    packed = io.BytesIO(base64.b64decode(source.archive))
    try:
        with tarfile.open(fileobj=packed, mode="r:gz") as archive:
            archive.extractall(folder, filter=_data_without_git)
    except (tarfile.TarError, OverflowError, ValueError) as error:
        raise ProjectTrouble(f"it cannot be unpacked: {error}") from None


def _data_without_git(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """A `.git` could make git run a program, and requirements are fetched outside the sandbox."""
    return None if ".git" in member.name.split("/") else tarfile.data_filter(member, folder)

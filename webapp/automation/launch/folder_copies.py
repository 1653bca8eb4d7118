"""A folder has no commit to pin, so a run that waits for approval gets a copy of its project."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from webapp.core.problems import Conflict
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.core.storage.off_loop import off_loop
from webapp.rundir.vocabulary import UNENDED
from webapp.runs.models import Run, RunSecrets

_MOST_BYTES = 256 << 20
_BYTES_AN_ENTRY = 4096
_SECONDS_TO_LAUNCH = 600
_FRESH = ".new"


@contextmanager
def new_copy() -> Iterator[Path]:
    """An empty folder. After the block, it stays only as long as a run needs it."""
    copy = _home() / secrets.token_hex(8)
    _home().mkdir(exist_ok=True)
    (fresh := copy.with_suffix(_FRESH)).touch()
    try:
        copy.mkdir()
        yield copy
    finally:
        fresh.unlink(missing_ok=True)


def copy_folder(folder: Path, target: Path) -> None:
    try:
        off_loop(_copy, folder.resolve(), target)
    except (OSError, ValueError) as error:
        raise Conflict(f"The project's folder cannot be copied for approval: {error}") from None


def remove_unused() -> None:
    """A copy is needed as long as its run's job is: to the end, and while async jobs are polled."""
    if not (copies := [each for each in _home().glob("*") if not _is_fresh(each)]):
        return
    needed = (
        sa.select(Run.folder_copy)
        .join(RunSecrets, RunSecrets.run_id == Run.id)
        .where(Run.folder_copy.in_([each.stem for each in copies]))
        .where(Run.status.in_(UNENDED) | RunSecrets.job.is_not(None))
    )
    for name in {each.stem for each in copies}.difference(db.session.scalars(needed)):
        shutil.rmtree(_home() / name, ignore_errors=True)
        (_home() / name).with_suffix(_FRESH).unlink(missing_ok=True)


def _home() -> Path:
    # No project's name starts with a dot.
    return settings().paths.projects / ".approvals"


def _is_fresh(copy: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - copy.with_suffix(_FRESH).stat().st_mtime < _SECONDS_TO_LAUNCH
    return False


def _copy(folder: Path, copy: Path) -> None:
    size = 0
    pending = [Path()]
    while pending:
        parent = pending.pop()
        (copy / parent).mkdir()
        for source in (folder / parent).iterdir():
            if source.name == ".git" or source in copy.parents:
                continue
            target = copy / parent / source.name
            is_file = source.is_file() and not source.is_symlink()
            size += _BYTES_AN_ENTRY + (source.stat().st_size if is_file else 0)
            if size > _MOST_BYTES:
                raise ValueError(f"it is larger than {_MOST_BYTES >> 20} MB. Use a git project.")
            if is_file:
                shutil.copy2(source, target)
            elif source.is_symlink():
                target.symlink_to(_link_in_copy(source, folder))
            elif source.is_dir():
                pending.append(parent / source.name)


def _link_in_copy(link: Path, folder: Path) -> str:
    """A link into the project must lead into the copy, and one out of it where it did before."""
    real = os.path.realpath(link)
    return os.path.relpath(real, link.parent) if Path(real).is_relative_to(folder) else real

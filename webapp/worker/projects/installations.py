"""Installing something for a project once for each key, and clearing away what is not used.

An installation never changes: a run gets a copy of its roles and collections. The link named by
its key leads to the newest one, and a run holds a shared lock on the one that it uses, which keeps
that one from being cleared away.
"""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from webapp.common.locks import try_lock
from webapp.rundir.job import Source
from webapp.worker.projects.programs import Programs

GALAXY, RUNTIMES = "galaxy", "runtimes"

_SPARE = "spare"
_NOTICEABLE_SECONDS = 0.03
_KEEP_UNUSED_SECONDS = 30 * 24 * 60 * 60


def provide(
    source: Source,
    kind: str,
    key: str,
    programs: Programs,
    install: Callable[[Path], None],
    is_loose: bool = False,
) -> tuple[Path | None, bool]:
    """The installation, and whether it is new. An offline source may have none.

    It `is_loose` if it has something with no fixed version.
    """
    link = Path(source.cache, kind, key)
    may_reuse = source.requirements != "reinstall" and not (
        is_loose and source.requirements == "refresh"
    )
    if (found := _hold(link) if may_reuse else None) or source.offline:
        return found, False
    with programs.lock(link.parent.with_suffix(".lock")):
        if found := _hold(link) if may_reuse else None:
            return found, False
        link.parent.mkdir(exist_ok=True)
        target = Path(tempfile.mkdtemp(prefix=f"{key}-", dir=link.parent))
        try:
            install(target)
        except BaseException:
            shutil.rmtree(target, ignore_errors=True)
            raise
        draft = target.with_suffix(".link")
        draft.symlink_to(target.name)
        draft.replace(link)
        return _hold(link), True


def copy_for_run(installation: Path, target: Path) -> bool:
    """Return whether that is slow enough for `make_spare` to be worth its while."""
    with suppress(OSError):
        (installation / _SPARE).rename(target)
        return True
    started = time.monotonic()
    _copy(installation, target)
    return time.monotonic() - started > _NOTICEABLE_SECONDS


def make_spare(installation: Path) -> None:
    """A copy for the next run to take. No run has seen it, and none gives it back."""
    draft = installation / f"{_SPARE}.new"
    with suppress(OSError):
        if try_lock(installation / f"{_SPARE}.lock") and not (installation / _SPARE).exists():
            shutil.rmtree(draft, ignore_errors=True)
            _copy(installation, draft)
            draft.rename(installation / _SPARE)


def _copy(installation: Path, target: Path) -> None:
    target.mkdir()
    for name in ("roles", "collections"):
        if (installation / name).is_dir():
            shutil.copytree(installation / name, target / name, symlinks=True)


def clear_unused(caches: Path) -> None:
    """For every project's cache in this folder: one may have stopped running, or been deleted."""
    for folder in (each for kind in (GALAXY, RUNTIMES) for each in caches.glob(f"*/{kind}")):
        with suppress(OSError):
            # One that is being installed looks unused, but its installer has the lock.
            if _unused(folder) and (lock := try_lock(folder.with_suffix(".lock"))) is not None:
                try:
                    _clear(folder)
                finally:
                    os.close(lock)


def _hold(link: Path) -> Path | None:
    """Keep the installation for as long as this process lives."""
    try:
        folder = link.resolve(strict=True)
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        os.utime(folder)  # This fails if it was cleared away meanwhile.
    except FileNotFoundError:
        return None
    return folder


def _unused(cache: Path) -> list[Path]:
    paths = list(cache.iterdir())
    current = {os.readlink(path) for path in paths if path.is_symlink()}
    oldest = time.time() - _KEEP_UNUSED_SECONDS
    folders = (path for path in paths if not path.is_symlink())
    return [each for each in folders if each.name not in current or each.stat().st_mtime < oldest]


def _clear(cache: Path) -> None:
    for folder in _unused(cache):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The link first, so that a kill cannot leave it leading to half an installation.
            link = cache / folder.name.partition("-")[0]
            if link.resolve() == folder.resolve():
                link.unlink()
            shutil.rmtree(folder, ignore_errors=True)
        except BlockingIOError:
            continue
        finally:
            os.close(descriptor)

"""A run's projects and their requirements as one archive, for a machine with no shared disk."""

import os
from pathlib import Path

from webapp.common.archives import tarfile, unpack_own
from webapp.rundir.layout import BUNDLE, REQUIREMENTS, RunDir
from webapp.rundir.vocabulary import Reason
from webapp.worker.cannot_run import CannotRun

_LARGEST_BYTES = 128 << 20


def pack(directory: RunDir, originals: dict[str, Path]) -> None:
    """`originals` says where each project's files really are."""
    path = directory.path / BUNDLE
    with path.open("wb") as file, tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as tar:

        def add(source: Path, name: str, root: Path) -> None:
            member = tar.gettarinfo(source, name)
            if member is None or member.isdev() or is_instance(source):
                return
            if member.issym() and (target := source.resolve()).is_relative_to(root):
                member.linkname = os.path.relpath(target, source.parent.resolve())
            if member.isreg():
                with source.open("rb") as content:
                    tar.addfile(member, content)
            else:
                tar.addfile(member)
            if file.tell() > _LARGEST_BYTES:
                message = f"A project for a node must pack into {_LARGEST_BYTES >> 20} MB."
                raise CannotRun(Reason.BAD_PROJECT, message)
            for child in source.iterdir() if member.isdir() else ():
                add(child, f"{name}/{child.name}", root)

        def add_laid_out(name: str, original: Path, root: Path) -> None:
            """A folder project is laid out as links to its files. Its .git stays behind."""
            for entry in (directory.path / name).iterdir():
                real, inside = original / entry.name, f"{name}/{entry.name}"
                if entry.is_symlink():
                    if entry.name != ".git":
                        add(real, inside, root)
                elif entry.is_dir() and entry != real:
                    add_laid_out(inside, real, root)
                else:
                    add(entry, inside, root)

        try:
            for part, original in originals.items():
                add_laid_out(part, original, original.resolve())
                if (installed := directory.path / REQUIREMENTS / part).exists():
                    add(installed.resolve(), f"{REQUIREMENTS}/{part}", installed.resolve())
        except OSError as error:
            raise CannotRun(Reason.BAD_PROJECT, f"The project cannot be packed: {error}") from None


def unpack(directory: RunDir) -> None:
    path = directory.path / BUNDLE
    unpack_own(path, directory.path)
    path.unlink()


def is_instance(path: Path) -> bool:
    """A project's folder may hold the server's own data, which must never leave it."""
    return os.path.exists(path / "secret.key") and os.path.exists(path / "playdeck.db")

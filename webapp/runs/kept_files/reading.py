"""Listing a run's files, and reading one in parts. The caller has found the run."""

import errno
import zlib
from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from flask import Flask

from webapp.core.problems import Forbidden, NotFound
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.kept_files.models import KeptFile, KeptPart
from webapp.runs.models import Run, RunDetails


def list_files(run: Run, most: int, after: str = "") -> Sequence[KeptFile]:
    later = sa.select(KeptFile).where(KeptFile.run_id == run.id, KeptFile.path > after)
    return db.session.scalars(later.order_by(KeptFile.path).limit(most)).all()


def files_left_out(run: Run) -> list[str]:
    return db.session.scalar(sa.select(RunDetails.files_left_out).filter_by(run_id=run.id)) or []


def get_file(run: Run, path: str, by: Actor) -> KeptFile:
    if (file := db.session.get(KeptFile, (run.id, path))) is None:
        why = "" if run.status.ended else " Its files are kept when it ends."
        raise NotFound(f"Run {run.id} has no file {path}.{why}")
    if file.withheld and not by.can(Permission.RUN_ANYTHING, run.environment):
        where = f" in {run.environment}" if run.environment else ""
        raise Forbidden(f"Only an editor{where} can download {path}. {file.withheld}")
    return file


def content_of(app: Flask, file: KeptFile) -> Iterator[bytes]:
    """It holds one part at a time, and no connection between them."""
    parts = sa.select(KeptPart.position, KeptPart.compressed).order_by(KeptPart.position).limit(1)
    parts = parts.filter_by(run_id=file.run_id, number=file.number)
    position, missing = -1, file.size
    while missing:
        with app.app_context():
            part = db.session.execute(parts.where(KeptPart.position > position)).first()
        if part is None:
            raise ConnectionResetError(errno.ECONNRESET, "The run was deleted")
        position, content = part.position, zlib.decompress(part.compressed)
        missing -= len(content)
        yield content

"""Copying the pack of a run's files into the database, a little at a time."""

import sqlalchemy as sa

from webapp.core.storage.database import db
from webapp.rundir import file_pack
from webapp.rundir.events import read_lines
from webapp.rundir.layout import RunDir
from webapp.runs.kept_files.models import KeptFile, KeptPart
from webapp.runs.models import Run, RunDetails

_BATCH_BYTES = 2 << 20


def store_more_files(run_id: int, directory: RunDir) -> bool:
    """Commit the next batch. False if there is none, for now."""
    if not directory.file_pack.exists():
        return False
    run = db.session.get_one(Run, run_id, populate_existing=True)
    with directory.file_pack.open("rb") as pack:
        lines = read_lines(pack.fileno(), run.stored_pack_bytes, _BATCH_BYTES)
    for line in lines:
        match file_pack.read_line(line):
            case file_pack.Part() as part:
                db.session.add(
                    KeptPart(run_id=run_id, position=run.stored_pack_bytes, **part._asdict())
                )
            case file_pack.Entry() as entry:
                db.session.add(KeptFile(run_id=run_id, **entry._asdict()))
            case file_pack.LeftOut(notes):
                mine = sa.update(RunDetails).filter_by(run_id=run_id)
                db.session.execute(mine.values(files_left_out=notes))
        run.stored_pack_bytes += len(line) + 1
    db.session.commit()
    return bool(lines)

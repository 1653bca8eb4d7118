"""What a run's page shows of its outputs and files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import sqlalchemy as sa

from webapp.core.storage.database import db
from webapp.core.storage.off_loop import by_size
from webapp.runs.kept_files.models import KeptFile
from webapp.runs.kept_files.reading import files_left_out, list_files
from webapp.runs.models import Run
from webapp.runs.outputs import OUTPUT_COLUMNS

_MOST_ROWS = 200


@dataclass
class ShownOutputs:
    rows: list[tuple[str, str, str]]
    """Each has a name, a host or none, and a value."""
    total: int
    left_out: list[str]


@dataclass
class ShownFiles:
    rows: Sequence[KeptFile]
    total: int
    left_out: list[str]


def shown_outputs(run: Run) -> ShownOutputs | None:
    return by_size(run.outputs_size, _outputs, run.id) if run.outputs_size else None


def shown_files(run: Run) -> ShownFiles | None:
    if not (run.stored_pack_bytes and run.status.ended):
        return None
    total = db.session.scalar(sa.select(sa.func.count()).where(KeptFile.run_id == run.id))
    return ShownFiles(list_files(run, _MOST_ROWS), total or 0, files_left_out(run))


def _outputs(run_id: int) -> ShownOutputs | None:
    stored = db.session.execute(sa.select(*OUTPUT_COLUMNS).filter_by(run_id=run_id)).first()
    if stored is None:
        return None
    of_run, of_hosts, left_out = stored
    groups = [("", of_run), *of_hosts.items()]
    rows = (
        (name, host, output_text(value)) for host, each in groups for name, value in each.items()
    )
    total = sum(len(each) for _, each in groups)
    return ShownOutputs(list(islice(rows, _MOST_ROWS)), total, left_out)


def output_text(value: Any) -> str:
    return value if value and isinstance(value, str) else json.dumps(value, ensure_ascii=False)

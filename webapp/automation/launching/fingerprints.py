"""Telling whether saved things are what they were. Saving one unchanged does not count."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from webapp.core.named.models import KINDS
from webapp.core.reading.remembering import remembered_as
from webapp.core.storage.database import db
from webapp.rundir.deferred import PLACEHOLDER
from webapp.rundir.job import Job

KEYS = "keys"
_NO_PART_OF_A_RUN = ("description", "webhook", "environment")


def fingerprints_of(paths: Iterable[str], job: Job) -> dict[str, Any]:
    """By path. A key's file can be replaced with no save, so the keys count by themselves too."""
    keys = {each.public_key or "" for each in job.logins}
    known = sorted(each for each in keys if not PLACEHOLDER.search(each))
    return {path: fingerprint(path) for path in set(paths)} | {KEYS: _digest(known)}


def fingerprint(path: str) -> str | None:
    plural, _, name = path.partition("/")
    things = KINDS[plural].__table__.c
    about = sa.select(things.updated_at, sa.func.length(things.shown)).where(things.name == name)
    if (row := db.session.execute(about).first()) is None:
        return None

    def read() -> str:
        body = db.session.scalar(sa.select(things.body).where(things.name == name)) or {}
        return _digest({k: v for k, v in body.items() if v and k not in _NO_PART_OF_A_RUN})

    saved_at, size = row
    return remembered_as((fingerprint, path, saved_at), size, read)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()

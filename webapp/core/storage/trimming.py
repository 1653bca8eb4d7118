"""Keeping a list of past attempts short."""

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute

from webapp.core.storage.database import db


def keep_newest(
    key: InstrumentedAttribute[int], count: int, *among: sa.ColumnElement[bool]
) -> None:
    """In the open transaction, delete all but `count` of the rows that match `among`."""
    surplus = sa.select(key).where(*among).order_by(key.desc()).offset(count)
    db.session.execute(sa.delete(key.class_).where(key.in_(surplus)))

"""The freezes that the reader should know of."""

import sqlalchemy as sa

from webapp.accounts.environments.models import Environment
from webapp.accounts.environments.schema import Freeze
from webapp.accounts.environments.store import rules_of
from webapp.core.storage.database import db


def freezes() -> dict[str, Freeze]:
    """Those in force, by environment."""
    marked = sa.select(Environment.name).where(Environment.shown["frozen"].as_string().is_not(None))
    names = db.session.scalars(marked.order_by(Environment.name)).all()
    return {name: freeze for name in names if (freeze := rules_of(name).freeze)}

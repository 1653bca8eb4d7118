"""A private copy of the named things in memory, on which a document is tried.

Each entry's check must see the entries before it. On the copy that needs no write lock, and a dry
run or a refused document leaves no trace.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from webapp.core.named.models import KINDS
from webapp.core.settings import settings, this_app
from webapp.core.storage.database import Model, db
from webapp.core.storage.sight import Sight, context_seeing

# Only the runs that keep a thing from being deleted.
_ROWS = {"runs": "WHERE id IN (SELECT substr(user, 6) FROM real.uses WHERE user LIKE 'runs/%')"}

State = set[tuple[object, ...]]


@contextmanager
def on_a_copy(sight: Sight) -> Iterator[None]:
    """Within this, `db.session` is the copy's. Do not enter it on the loop."""
    engine = sa.create_engine("sqlite://", poolclass=sa.StaticPool, hide_parameters=True)
    try:
        with engine.begin() as copy:
            Model.metadata.create_all(copy, checkfirst=False)
            copy.exec_driver_sql("ATTACH ? AS real", (str(settings().paths.database),))
            for table in (*KINDS, "uses", "users", "runs"):
                columns = ", ".join(f'"{each.name}"' for each in Model.metadata.tables[table].c)
                rows = f"SELECT {columns} FROM real.{table} {_ROWS.get(table, '')}"
                copy.exec_driver_sql(f"INSERT INTO main.{table} ({columns}) {rows}")
        with engine.begin() as copy:
            copy.exec_driver_sql("DETACH real")
        with context_seeing(this_app(), sight):
            db.session.registry.set(Session(engine, expire_on_commit=False))  # type: ignore[arg-type]
            yield
    finally:
        engine.dispose()


def state_of_things() -> State:
    """It differs once any of them has been saved or deleted."""
    tables = (model.__table__ for model in KINDS.values())
    each = (sa.select(sa.literal(t.description), t.c.name, t.c.updated_at) for t in tables)
    return set(map(tuple, db.session.execute(sa.union_all(*each))))

"""Alembic's entry point. `storage.schema` supplies the connection and the transaction."""

from typing import Any, Literal

from alembic import context

from webapp.core.storage.database import Model, UtcDateTime
from webapp.core.storage.encryption import Sealed


def _is_modelled(name: str | None, kind: str, _parents: object) -> bool:
    # Autogenerate would drop the full-text tables, which have no model.
    return kind != "table" or "_fts" not in (name or "")


def _render(kind: str, item: Any, _context: object) -> str | Literal[False]:
    """Name only SQLAlchemy's own types, so that a migration never depends on today's code."""
    if kind == "type" and isinstance(item, Sealed):
        return "sa.LargeBinary()"
    if kind == "type" and isinstance(item, UtcDateTime):
        return "sa.DateTime()"
    if kind == "type" and getattr(item, "enum_class", None):
        return "sa.String(40)"
    return False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Model.metadata,
    render_as_batch=True,
    include_name=_is_modelled,
    render_item=_render,
)
context.run_migrations()

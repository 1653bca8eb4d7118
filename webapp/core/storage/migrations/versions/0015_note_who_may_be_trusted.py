"""Note who last saved each thing, which runs were sandboxed, and which files are for editors"""

import zlib

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_NAMED = (
    *("environments", "credentials", "projects", "inventories"),
    *("templates", "schedules", "notifications"),
)
# Nothing saved the project `default`. A token that has been revoked has left no role behind.
_FROM_THE_AUDIT = """
    UPDATE {table} SET saved_by_admin = 1 WHERE '{table}/' || name NOT IN (
        SELECT target FROM audit WHERE id IN (
            SELECT max(id) FROM audit
            WHERE action IN ('create', 'replace') AND target LIKE '{table}/%' GROUP BY target
        ) AND user != '(command line)' AND (
            user NOT IN (SELECT name FROM users WHERE role = 'admin')
            OR json_extract(token, '$.id') IN (SELECT id FROM tokens WHERE role = 'editor')
        )
    )
"""
_FIRST_PARTS = """
    SELECT run_id, number, compressed FROM kept_parts
    WHERE id IN (SELECT min(id) FROM kept_parts GROUP BY run_id, number)
"""


def _switch(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), server_default="0", nullable=False)


def upgrade() -> None:
    for table in _NAMED:
        op.add_column(table, _switch("saved_by_admin"))
        op.execute(_FROM_THE_AUDIT.format(table=table))
    op.add_column("runs", sa.Column("sandboxed", sa.Boolean(), nullable=True))
    op.add_column("template_launches", _switch("is_own_ref"))
    op.add_column("users", sa.Column("signed_in_at", sa.DateTime(), nullable=True))
    # Their tokens' days count from the upgrade.
    op.execute("UPDATE users SET signed_in_at = datetime('now') WHERE oidc_identity IS NOT NULL")
    op.add_column("kept_files", sa.Column("withheld", sa.String(), nullable=True))
    _withhold_binary_files()


def _withhold_binary_files() -> None:
    connection = op.get_bind()
    binary = [
        {"run_id": run_id, "number": number, "why": "It was kept before such files were searched."}
        for run_id, number, part in connection.exec_driver_sql(_FIRST_PARTS)
        if b"\0" in (start := zlib.decompress(part)) and start[:2] not in (b"\xff\xfe", b"\xfe\xff")
    ]
    if binary:
        mine = "UPDATE kept_files SET withheld = :why WHERE run_id = :run_id AND number = :number"
        connection.execute(sa.text(mine), binary)

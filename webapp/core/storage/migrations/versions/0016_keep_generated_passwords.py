"""Keep generated passwords, and forget `in_place`"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def _owner() -> list[sa.Column[Any]]:
    return [
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("scope", sa.String(), nullable=False),
    ]


def upgrade() -> None:
    op.create_table(
        "generated_passwords",
        *_owner(),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("used_with", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("hosts", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("plain_copy", sa.String(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_generated_passwords")),
    )
    op.create_table(
        "password_seeds",
        *_owner(),
        sa.Column("seed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_password_seeds")),
    )
    for table, key in (("generated_passwords", ["path"]), ("password_seeds", [])):
        columns = ["project", "scope", *key]
        op.create_index(op.f("_".join(["ix", table, *columns])), table, columns, unique=True)
    op.execute("UPDATE projects SET shown = json_remove(shown, '$.in_place')")

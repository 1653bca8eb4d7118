"""Let projects manage things"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_NAMED = (
    *("environments", "credentials", "projects", "inventories"),
    *("templates", "schedules", "notifications"),
)


def upgrade() -> None:
    for table in _NAMED:
        op.add_column(table, sa.Column("managed_by", sa.String(), nullable=True))
    op.add_column("projects", sa.Column("config_user_id", sa.Integer(), nullable=True))
    op.add_column("projects", sa.Column("config_ceiling", sa.String(40), nullable=True))
    op.add_column("projects", sa.Column("config_state", sa.JSON(none_as_null=True), nullable=True))

"""Add edges to steps"""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    with op.batch_alter_table("steps") as steps:
        steps.alter_column("template", existing_type=sa.String(), nullable=True)
        steps.add_column(sa.Column("edges", sa.JSON(), nullable=True))
        steps.add_column(sa.Column("group_of", sa.JSON(), nullable=True))
        for name in ("any_edge", "had_no_hosts"):
            steps.add_column(sa.Column(name, sa.Boolean(), server_default="0", nullable=False))

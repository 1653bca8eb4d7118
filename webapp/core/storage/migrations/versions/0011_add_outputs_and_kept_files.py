"""Add outputs and kept files"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    for name, empty in (("outputs", "{}"), ("host_outputs", "{}"), ("outputs_left_out", "[]")):
        op.add_column(
            "run_details", sa.Column(name, sa.JSON(), nullable=False, server_default=empty)
        )
    op.add_column(
        "runs", sa.Column("outputs_size", sa.Integer(), nullable=False, server_default="0")
    )

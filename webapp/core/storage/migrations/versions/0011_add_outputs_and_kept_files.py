"""Add outputs and kept files"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    empties = {"outputs": "{}", "host_outputs": "{}"}
    for name, empty in (empties | {"outputs_left_out": "[]", "files_left_out": "[]"}).items():
        op.add_column(
            "run_details", sa.Column(name, sa.JSON(), nullable=False, server_default=empty)
        )
    for name in ("outputs_size", "stored_pack_bytes"):
        op.add_column("runs", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "kept_files",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        _of_run("kept_files"),
        sa.PrimaryKeyConstraint("run_id", "path", name=op.f("pk_kept_files")),
    )
    op.create_table(
        "kept_parts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("compressed", sa.LargeBinary(), nullable=False),
        _of_run("kept_parts"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_kept_parts")),
    )
    op.create_index(
        op.f("ix_kept_parts_run_id_number_position"),
        "kept_parts",
        ["run_id", "number", "position"],
        unique=True,
    )


def _of_run(table: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_run_id")
    return sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=name, ondelete="CASCADE")

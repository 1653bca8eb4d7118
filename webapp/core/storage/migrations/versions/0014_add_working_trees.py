"""Add working trees"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "run_trees",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("about", sa.JSON(), nullable=False),
        _of_run("run_trees"),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_run_trees")),
    )
    op.create_index(op.f("ix_run_trees_key"), "run_trees", ["key"])
    op.create_table(
        "tree_parts",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("text", sa.LargeBinary(), nullable=False),
        _of_run("tree_parts"),
        sa.PrimaryKeyConstraint("run_id", "position", name=op.f("pk_tree_parts")),
    )


def _of_run(table: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_run_id")
    return sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=name, ondelete="CASCADE")

"""Add pipelines"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "pipelines",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("plan", sa.LargeBinary(), nullable=False),
        sa.Column("has_work", sa.Boolean(), nullable=False),
        sa.Column("speaker", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_pipelines_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_pipelines")),
    )
    op.create_table(
        "steps",
        sa.Column("pipeline_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("template", sa.String(), nullable=False),
        sa.Column("inventory", sa.String(), nullable=True),
        sa.Column("needs", sa.JSON(), nullable=False),
        sa.Column("when", sa.String(), nullable=False),
        sa.Column("approval", sa.Boolean(), nullable=False),
        sa.Column("environment", sa.String(), nullable=True),
        sa.Column("status", sa.String(40), nullable=False),
        sa.Column("message", sa.String(), nullable=True),
        sa.Column("run_id", sa.Integer(), nullable=True),
        sa.Column("is_trial", sa.Boolean(), nullable=False),
        sa.Column("has_run", sa.Boolean(), nullable=False),
        sa.Column("is_kept", sa.Boolean(), nullable=False),
        sa.Column("outputs", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("outputs_left_out", sa.JSON(), nullable=False),
        sa.Column("secret_outputs", sa.LargeBinary(), nullable=True),
        sa.Column("announced", sa.String(40), nullable=False),
        sa.Column("logged_run_id", sa.Integer(), nullable=True),
        sa.Column("logged_seq", sa.Integer(), nullable=False),
        sa.Column("is_logged", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["pipeline_id"], ["runs.id"], name=op.f("fk_steps_pipeline_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pipeline_id", "name", name=op.f("pk_steps")),
    )
    op.create_index(op.f("ix_steps_run_id"), "steps", ["run_id"])
    op.add_column("run_secrets", sa.Column("outputs", sa.LargeBinary(), nullable=True))
    op.add_column("runs", sa.Column("parent", sa.Integer(), nullable=True))
    is_step = sa.text("parent IS NOT NULL")
    op.create_index(op.f("ix_runs_parent"), "runs", ["parent"], sqlite_where=is_step)

"""Keep second looks, standing drift and answers to prompts"""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.create_table(
        "host_drift",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("tasks", sa.String(), nullable=False),
        sa.Column("is_new", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_host_drift_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "host", name=op.f("pk_host_drift")),
    )
    with op.batch_alter_table("host_drift", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_host_drift_host"), ["host"], unique=False)
        batch_op.create_index(batch_op.f("ix_host_drift_subject"), ["subject"], unique=False)

    op.create_table(
        "interruptions",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("after_result", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_interruptions_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "host", name=op.f("pk_interruptions")),
    )
    with op.batch_alter_table("interruptions", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_interruptions_host_after_result"), ["host", "after_result"], unique=False
        )

    with op.batch_alter_table("dry_run_bases", schema=None) as batch_op:
        batch_op.add_column(sa.Column("hosts_left", sa.JSON(none_as_null=True), nullable=True))

    with op.batch_alter_table("run_details", schema=None) as batch_op:
        batch_op.add_column(sa.Column("answers", sa.JSON(), server_default="[]", nullable=False))

    with op.batch_alter_table("run_secrets", schema=None) as batch_op:
        batch_op.add_column(sa.Column("prompts", sa.LargeBinary(), nullable=True))

    with op.batch_alter_table("runs", schema=None) as batch_op:
        batch_op.add_column(sa.Column("second_look", sa.Integer(), nullable=True))
        batch_op.add_column(sa.Column("rechecks", sa.Integer(), nullable=True))
        batch_op.add_column(
            sa.Column("is_other_code", sa.Boolean(), server_default="0", nullable=False)
        )

    with op.batch_alter_table("terms", schema=None) as batch_op:
        batch_op.add_column(sa.Column("recheck", sa.Boolean(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("looked_at", sa.DateTime(), nullable=True))
        batch_op.add_column(
            sa.Column("stands_for_apply", sa.Boolean(), server_default="0", nullable=False)
        )

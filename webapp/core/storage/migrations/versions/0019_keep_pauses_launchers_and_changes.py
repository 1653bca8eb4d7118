"""Keep pauses, launchers and changes"""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("path", sa.String(), nullable=True),
        sa.Column("interrupted", sa.Boolean(), nullable=False),
        sa.Column("user", sa.String(), nullable=False),
        sa.Column("template", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_changes_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_changes")),
    )
    with op.batch_alter_table("changes", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_changes_host_time"), ["host", "time"], unique=False)
        batch_op.create_index(batch_op.f("ix_changes_path_time"), ["path", "time"], unique=False)
        batch_op.create_index(batch_op.f("ix_changes_run_id"), ["run_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_changes_template_time"), ["template", "time"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_changes_time"), ["time"], unique=False)
        batch_op.create_index(batch_op.f("ix_changes_user_time"), ["user", "time"], unique=False)

    op.create_table(
        "changes_backlog",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("last_seq", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_changes_backlog_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_changes_backlog")),
    )
    op.create_table(
        "host_lists",
        sa.Column("inventory_id", sa.Integer(), nullable=False),
        sa.Column("hosts", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("listed_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["inventory_id"],
            ["inventories.id"],
            name=op.f("fk_host_lists_inventory_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("inventory_id", name=op.f("pk_host_lists")),
    )
    with op.batch_alter_table("runs", schema=None) as batch_op:
        batch_op.add_column(sa.Column("halt", sa.JSON(none_as_null=True), nullable=True))
        batch_op.add_column(sa.Column("progress", sa.JSON(none_as_null=True), nullable=True))

    with op.batch_alter_table("schedules", schema=None) as batch_op:
        batch_op.add_column(sa.Column("paused_by", sa.String(), nullable=True))
        batch_op.add_column(sa.Column("paused_at", sa.DateTime(), nullable=True))

    with op.batch_alter_table("templates", schema=None) as batch_op:
        batch_op.add_column(sa.Column("launchers", sa.JSON(none_as_null=True), nullable=True))
        batch_op.create_index(batch_op.f("ix_templates_launchers"), ["launchers"], unique=False)

    op.execute(
        """
        INSERT INTO changes_backlog SELECT id, last_seq FROM runs
        WHERE kind != 'pipeline' AND last_seq > 0
        """
    )

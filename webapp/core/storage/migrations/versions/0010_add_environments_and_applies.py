"""Add environments, applies, and what an audit entry changed"""

import sqlalchemy as sa
from alembic import op

from webapp.core.storage.dropping import drop_columns

revision = "0010"
down_revision = "0009"

_THINGS = ("credentials", "projects", "inventories", "templates", "schedules", "notifications")


def upgrade() -> None:
    op.create_table(
        "environments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("shown", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_environments")),
        sa.UniqueConstraint("name", name=op.f("uq_environments_name")),
    )
    for table in (*_THINGS, "environments"):
        op.add_column(table, _list("environments", '[""]'))
    op.add_column("users", _list("groups"))
    op.add_column("users", _list("sso_groups"))
    op.add_column("audit", sa.Column("changes", sa.JSON(), nullable=True))
    op.add_column("audit", sa.Column("token", sa.JSON(), nullable=True))

    op.add_column("notifications", sa.Column("saved_by", sa.Integer(), nullable=True))
    op.execute(
        "UPDATE notifications SET saved_by = (SELECT users.id FROM audit "
        "LEFT JOIN users ON users.name = audit.user AND users.created_at <= audit.time "
        "WHERE target = 'notifications/' || notifications.name "
        "AND action IN ('create', 'replace') ORDER BY audit.id DESC LIMIT 1)"
    )
    for table in ("notification_deliveries", "schedule_firings", "webhook_deliveries"):
        op.add_column(table, sa.Column("environment", sa.String(), nullable=True))

    for column in (
        sa.Column("environment", sa.String(), nullable=True),
        sa.Column("chosen_inventory", sa.String(), nullable=True),
        sa.Column("not_before", sa.DateTime(), nullable=True),
        _list("decisions"),
        sa.Column("superseded_by", sa.Integer(), nullable=True),
        sa.Column("applies", sa.Integer(), nullable=True),
        sa.Column("applied_in", sa.Integer(), nullable=True),
        sa.Column("apply_pending", sa.Boolean(), nullable=False, server_default="0"),
        sa.Column("apply_refusal", sa.String(), nullable=True),
        sa.Column("folder_copy", sa.String(), nullable=True),
    ):
        op.add_column("runs", column)
    op.create_index(op.f("ix_runs_environment"), "runs", ["environment"])
    pending = sa.text("apply_pending = 1")
    op.create_index(op.f("ix_runs_apply_pending"), "runs", ["apply_pending"], sqlite_where=pending)
    op.create_table(
        "dry_run_bases",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("things", sa.LargeBinary(), nullable=False),
        sa.Column("projects", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_dry_run_bases_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_dry_run_bases")),
    )
    _move_approvals()
    _index_hosts_by_environment()


def _index_hosts_by_environment() -> None:
    for table in ("run_hosts", "host_visits"):
        op.add_column(table, sa.Column("scope", sa.String(), nullable=False, server_default=""))
    op.create_index(op.f("ix_run_hosts_scope_host"), "run_hosts", ["scope", "host"])
    for column in ("failed_at", "worked_at"):
        op.drop_index(op.f(f"ix_host_visits_host_{column}"), "host_visits")
        op.create_index(
            op.f(f"ix_host_visits_host_scope_{column}"),
            "host_visits",
            ["host", "scope", column],
            sqlite_where=sa.text(f"{column} IS NOT NULL"),
        )


def _move_approvals() -> None:
    """Any run can now need approval, and not only one of a template."""
    decided = (
        "json_array(json_object('user', {}, 'time', strftime('%Y-%m-%dT%H:%M:%fZ', {}), "
        "'decision', '{}', 'comment', NULL))"
    )
    approved = decided.format("approved_by", "approved_at", "approved")
    op.execute(
        "UPDATE runs SET folder_copy = launch.folder_copy, "
        f"decisions = CASE WHEN approved_by IS NULL THEN '[]' ELSE {approved} END "
        "FROM template_launches AS launch WHERE launch.run_id = runs.id"
    )
    rejected = decided.format("stopped_by", "coalesce(finished_at, created_at)", "rejected")
    op.execute(f"UPDATE runs SET decisions = {rejected} WHERE stop_reason = 'rejected'")
    drop_columns("template_launches", "folder_copy", "approved_by", "approved_at")


def _list(name: str, default: str = "[]") -> sa.Column[list[str]]:
    return sa.Column(name, sa.JSON(), nullable=False, server_default=default)

"""Keep facts, and what each visit to a host proves"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("host_visits", sa.Column("failed_at", sa.DateTime(), nullable=True))
    op.add_column("host_visits", sa.Column("worked_at", sa.DateTime(), nullable=True))
    op.add_column("host_visits", sa.Column("missed_seq", sa.Integer(), nullable=True))
    op.execute(
        "UPDATE host_visits SET "
        "failed_at = CASE WHEN coalesce(failed_seq, unreachable_seq) THEN seen_at END, "
        "worked_at = CASE WHEN reached_at IS NOT facts_at "
        "AND NOT (SELECT is_check FROM runs WHERE id = run_id) THEN reached_at END"
    )
    for column in ("failed_at", "worked_at"):
        op.create_index(
            op.f(f"ix_host_visits_host_{column}"),
            "host_visits",
            ["host", column],
            sqlite_where=sa.text(f"{column} IS NOT NULL"),
        )

    op.create_table(
        "host_facts",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("scope", sa.String(), nullable=False),
        sa.Column("prefix", sa.String(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=True),
        sa.Column("gathered_at", sa.DateTime(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_host_facts_run_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("name", "host", "scope", "prefix", name=op.f("pk_host_facts")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_host_facts_host"), "host_facts", ["host"])
    op.create_index(op.f("ix_host_facts_run_id_host"), "host_facts", ["run_id", "host"])
    # A fact with no run makes the engine read that host's facts from the stored events.
    op.execute(
        "INSERT INTO host_facts SELECT '', host, '', '', NULL, max(facts_at), 'null' "
        "FROM host_visits WHERE facts_at IS NOT NULL GROUP BY host"
    )

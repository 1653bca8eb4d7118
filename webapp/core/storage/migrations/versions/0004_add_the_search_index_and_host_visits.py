"""Add the search index and host visits"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "host_visits",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.Column("reached_at", sa.DateTime(), nullable=True),
        sa.Column("changed", sa.Boolean(), nullable=False),
        sa.Column("failed_seq", sa.Integer(), nullable=True),
        sa.Column("unreachable_seq", sa.Integer(), nullable=True),
        sa.Column("facts_at", sa.DateTime(), nullable=True),
        sa.Column("facts_seq", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_host_visits_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "host", name=op.f("pk_host_visits")),
        sqlite_with_rowid=False,
    )
    with op.batch_alter_table("host_visits", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_host_visits_host_facts_at"), ["host", "facts_at"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_host_visits_host_reached_at"), ["host", "reached_at"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_host_visits_host_seen_at"), ["host", "seen_at"], unique=False
        )

    op.create_table(
        "search_backlog",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("next_seq", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_search_backlog_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_search_backlog")),
    )
    op.create_table(
        "search_blocks",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=True),
        sa.Column("first_seq", sa.Integer(), nullable=False),
        sa.Column("last_seq", sa.Integer(), nullable=False),
        sa.Column("words", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_search_blocks_run_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_search_blocks")),
    )
    with op.batch_alter_table("search_blocks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_search_blocks_run_id"), ["run_id"], unique=False)

    op.execute(
        "CREATE VIRTUAL TABLE search_fts USING fts5(words, content='', detail=none, columnsize=0, "
        "tokenize='trigram case_sensitive 1')"
    )
    op.execute("CREATE VIRTUAL TABLE search_fts_terms USING fts5vocab(search_fts, instance)")
    op.execute("INSERT INTO search_backlog (run_id, next_seq) SELECT id, 0 FROM runs")

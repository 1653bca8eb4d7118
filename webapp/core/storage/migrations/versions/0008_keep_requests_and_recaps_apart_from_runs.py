"""Keep requests and recaps apart from runs"""

import sqlalchemy as sa
from alembic import op

from webapp.core.storage.dropping import drop_columns

revision = "0008"
down_revision = "0007"

_COUNTS = ("ok", "changed", "failed", "unreachable", "skipped", "rescued", "ignored")


def upgrade() -> None:
    op.create_table(
        "run_details",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("recap", sa.JSON(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_run_details_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_run_details")),
    )
    op.execute("INSERT INTO run_details SELECT id, recap, request FROM runs")
    op.add_column("runs", sa.Column("is_check", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column(
        "runs", sa.Column("request_size", sa.Integer(), nullable=False, server_default="0")
    )
    op.add_column("runs", sa.Column("totals", sa.JSON(), nullable=True))
    count = {name: f"json_extract(value, '$.{name}')" for name in _COUNTS}
    summed = count | {
        "hosts": "1",
        "failed_hosts": f"{count['failed']} + {count['unreachable']} > 0",
        "changed_hosts": f"{count['changed']} > 0",
    }
    totals = ", ".join(f"'{name}', coalesce(sum({each}), 0)" for name, each in summed.items())
    op.execute(
        "UPDATE runs SET is_check = coalesce(json_extract(request, '$.check'), 0), "
        "request_size = length(request), "
        f"totals = (SELECT json_object({totals}) FROM json_each(recap))"
    )
    drop_columns("runs", "request", "recap")

"""Keep the order of requests, and make the repairs that ran at every start"""

import json
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

_SAVED_INVENTORY = """
    CASE json_type({0}) WHEN 'text' THEN json_extract({0}) END
"""
_OF_STEPS = f"""
    UPDATE steps SET place = coalesce(environment, '') || '/' || coalesce(inventory, (
        SELECT {_SAVED_INVENTORY.format("shown, '$.run.inventory'")}
        FROM templates WHERE name = steps.template
    ), 'of ' || template)
"""
# A deleted user gets an id that nobody has.
_OF_RUNS = f"""
    INSERT INTO terms
    SELECT
        run.id,
        coalesce(run.parent, run.applies, run.id),
        CASE WHEN run.user NOT LIKE '(%' THEN coalesce(
            (SELECT id FROM users WHERE name = run.user AND created_at <= run.created_at), 0
        ) END,
        CASE WHEN run.template IS NULL THEN 'run_anything' ELSE 'launch_templates' END,
        run.decisions != '[]' OR run.reason IS 'approval',
        NOT (run.is_check AND run.reason IS 'approval'),
        json_extract(run.decisions, '$[0].decision') IS 'approved',
        0, '[]', NULL,
        coalesce(run.environment, '') || '/'
            || coalesce({_SAVED_INVENTORY.format("request, '$.inventory'")}, ''),
        run.template,
        (SELECT template FROM runs WHERE id = run.parent),
        '[]', NULL,
        CASE json_extract(request, '$.tags', '$.skip_tags', '$.start_at_task')
            WHEN '[null,null,null]' THEN ''
            ELSE json_extract(request, '$.tags', '$.skip_tags', '$.start_at_task') END,
        NULL
    FROM runs AS run JOIN run_details ON run_id = run.id
    WHERE run.template IS NOT NULL OR run.is_check OR run.finished_at IS NULL
"""
_FIRST_DRY_RUNS = """
    UPDATE runs SET continued_in = applied_in WHERE applied_in IS NOT NULL AND (
        applied_in IN (SELECT id FROM runs WHERE parent IS NOT NULL) OR template IS NOT NULL AND
        environment IN (SELECT name FROM environments WHERE json_extract(shown, '$.dry_run_first'))
    )
"""
_OF_NOTIFICATIONS = (
    "UPDATE notifications SET shown = json_insert(shown, '$.include_output', json('true'))",
    """
    UPDATE notifications SET shown = json_insert(shown, '$.on[#]', 'dropped')
    WHERE json_extract(shown, '$.on') = '["failed","error","timeout"]' AND managed_by IS NULL
    """,
)


def upgrade() -> None:
    op.add_column("runs", sa.Column("continued_in", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("dropped_at", sa.DateTime(), nullable=True))
    is_dropped = sa.text("dropped_at IS NOT NULL")
    op.create_index(op.f("ix_runs_dropped_at"), "runs", ["dropped_at"], sqlite_where=is_dropped)
    op.add_column(
        "steps", sa.Column("needs_only", sa.Boolean(), server_default="0", nullable=False)
    )
    op.add_column("steps", sa.Column("place", sa.String(), server_default="/", nullable=False))
    op.add_column("webhook_deliveries", sa.Column("before", sa.String(), nullable=True))
    switches = ("approval", "is_vetted", "is_approved", "is_rollback")
    op.create_table(
        "terms",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("age", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("permission", sa.String(40), nullable=False),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in switches),
        sa.Column("rollbacks", sa.JSON(), nullable=False),
        sa.Column("note", sa.String(), nullable=True),
        sa.Column("place", sa.String(), nullable=False),
        sa.Column("line", sa.String(), nullable=True),
        sa.Column("pipeline", sa.String(), nullable=True),
        sa.Column("undoes", sa.JSON(), nullable=False),
        sa.Column("undoes_since", sa.DateTime(), nullable=True),
        sa.Column("tasks", sa.String(), nullable=False),
        sa.Column("hosts", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_terms_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_terms")),
    )
    for name in ("line", "pipeline"):
        op.create_index(op.f(f"ix_terms_{name}_age"), "terms", [name, "age"])
    for statement in (_OF_STEPS, _OF_RUNS, _FIRST_DRY_RUNS, *_OF_NOTIFICATIONS):
        op.get_bind().exec_driver_sql(statement)
    _drop_indirect_uses()


def _drop_indirect_uses() -> None:
    """The first release also stored what a template's inventory and project used."""
    connection = op.get_bind()
    for name, text in connection.exec_driver_sql("SELECT name, shown FROM templates").all():
        if run := (shown := json.loads(text)).get("run"):
            places = {key: run.get(key) for key in ("credential", "inventory")}
            direct = [f"credentials/{each}" for each in _credentials(places)]
            chosen = (run.get("inventory"), *shown.get("inventories", []))
            direct += (f"inventories/{each}" for each in chosen if isinstance(each, str))
            direct.append(f"projects/{run.get('project', 'default' if 'playbook' in run else '')}")
            connection.exec_driver_sql(
                "DELETE FROM uses WHERE user = ? AND used NOT IN (SELECT value FROM json_each(?))",
                (f"templates/{name}", json.dumps(direct)),
            )


def _credentials(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        choice = value.get("credential")
        yield from choice if isinstance(choice, list) else [choice]
    for each in value.values() if isinstance(value, dict) else value:
        if isinstance(each, dict | list):
            yield from _credentials(each)

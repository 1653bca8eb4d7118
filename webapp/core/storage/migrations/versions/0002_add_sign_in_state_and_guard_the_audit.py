"""Add sign-in state and guard the audit"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "sign_in_attempts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("name_digest", sa.String(), nullable=False),
        sa.Column("address", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sign_in_attempts")),
    )
    with op.batch_alter_table("audit", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_audit_user"), ["user"], unique=False)

    with op.batch_alter_table("users", schema=None) as batch_op:
        batch_op.add_column(sa.Column("setup_expires_at", sa.DateTime(), nullable=True))
        batch_op.add_column(sa.Column("oidc_identity", sa.String(), nullable=True))
        batch_op.create_index(batch_op.f("ix_users_oidc_identity"), ["oidc_identity"], unique=True)

    for name, when in (
        ("update", "UPDATE ON audit"),
        ("delete", "DELETE ON audit"),
        # INSERT OR REPLACE deletes a row without firing the trigger above.
        ("replace", "INSERT ON audit WHEN EXISTS (SELECT 1 FROM audit WHERE id = NEW.id)"),
    ):
        op.execute(
            f"CREATE TRIGGER audit_no_{name} BEFORE {when} "
            "BEGIN SELECT RAISE(ABORT, 'The audit is append-only.'); END"
        )

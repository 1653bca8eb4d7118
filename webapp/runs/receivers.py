import sqlalchemy as sa

from webapp.accounts.signals import user_deleted
from webapp.core.storage.database import db
from webapp.runs.models import Run


def _forget_idempotency_keys(name: str) -> None:
    """A later user of this name must not be handed these runs for repeating a key."""
    keyed = sa.update(Run).where(Run.user == name, Run.idempotency_key.is_not(None))
    db.session.execute(keyed.values(idempotency_key=None))


user_deleted.connect(_forget_idempotency_keys)

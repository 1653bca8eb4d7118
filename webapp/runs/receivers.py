import sqlalchemy as sa

from webapp.accounts.signals import user_deleted
from webapp.core.named.models import NamedThing
from webapp.core.named.placement import thing_placed
from webapp.core.storage.database import db
from webapp.runs import signals
from webapp.runs.models import Kind, Run, RunDetails


def _forget_idempotency_keys(name: str, **_more: object) -> None:
    """A later user of this name must not be handed these runs for repeating a key."""
    keyed = sa.update(Run).where(Run.user == name, Run.idempotency_key.is_not(None))
    db.session.execute(keyed.values(idempotency_key=None))


def _adopt_runs(thing: NamedThing, environment: str) -> None:
    """What ran on a thing before it came into an environment is as private as what follows."""
    if (using := _runs_using(thing)) is not None:
        outside = (Run.environment.is_(None), Run.kind != Kind.PIPELINE, using)
        moved = db.session.scalars(sa.select(Run.id).where(*outside)).all()
        db.session.execute(sa.update(Run).where(*outside).values(environment=environment))
        signals.runs_moved.send(None, run_ids=moved)


def _runs_using(thing: NamedThing) -> sa.ColumnElement[bool] | None:
    requests = sa.select(RunDetails.run_id)
    match thing.__tablename__:
        case "projects":
            return Run.project == thing.name
        case "inventories":
            return Run.id.in_(
                requests.where(RunDetails.request["inventory"].as_string() == thing.name)
            )
        case "credentials":
            parts = sa.func.json_tree(RunDetails.request).table_valued("key", "path", "atom")
            is_credential = (parts.c.key == "credential") | parts.c.path.endswith(".credential")
            named = sa.exists().where(is_credential, parts.c.atom == thing.name)
            return Run.id.in_(requests.where(named.correlate_except(parts)))
    return None


user_deleted.connect(_forget_idempotency_keys)
thing_placed.connect(_adopt_runs)

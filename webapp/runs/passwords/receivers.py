"""Storing the passwords that runs make, and moving them with the things that they were made for."""

import json
from typing import Any

import sqlalchemy as sa
from cryptography.fernet import Fernet

from webapp.core.named.models import NamedThing
from webapp.core.named.placement import thing_moved
from webapp.core.named.uses import in_words, uses_of
from webapp.core.problems import Conflict
from webapp.core.storage.database import db, now
from webapp.rundir.events import Event
from webapp.rundir.job import Job
from webapp.runs import signals
from webapp.runs.models import Run, RunSecrets
from webapp.runs.passwords.lending import password_in
from webapp.runs.passwords.models import GeneratedPassword
from webapp.runs.passwords.store import find_password


def _store_reported(run: Run, events: list[Event]) -> None:
    for sealed in filter(None, (each.get("password") for each in events)):
        job = db.session.scalar(sa.select(RunSecrets.job).filter_by(run_id=run.id))
        key = Fernet(Job.from_json(job or "").sealing_key or "")
        _store(run, json.loads(key.decrypt(sealed)))


def _store(run: Run, reported: dict[str, Any]) -> None:
    project, path, content = reported["project"], reported["path"], reported["content"]
    kept = find_password(project, run.scope, path)
    if kept and password_in(kept.content) != password_in(content):
        # Somebody has replaced it during the run. The hosts may have either, so both are kept.
        kept = find_password(project, run.scope, path := f"{path} (of run {run.id})")
    if kept is None:
        if not reported["is_new"]:
            return
        kept = GeneratedPassword(project=project, scope=run.scope, path=path, content=content)
        db.session.add(kept)
    elif len(content) > len(kept.content):  # It has been given a salt.
        kept.content, kept.updated_at = content, now()
    kept.used_with = sorted({*(kept.used_with or []), "\n".join(sorted(uses_of(f"runs/{run.id}")))})


def _follow(thing: NamedThing, before: str, after: str) -> None:
    """One that others use too is copied, since their hosts have it as well."""
    for kept in db.session.scalars(sa.select(GeneratedPassword).filter_by(scope=before)).all():
        if not (ways := [each for each in kept.used_with if thing.path in each.split("\n")]):
            continue
        about = {"project": kept.project, "scope": after, "path": kept.path}
        if (there := find_password(**about)) is None:
            db.session.add(there := GeneratedPassword(**about, content=kept.content, used_with=[]))
        elif password_in(there.content) != password_in(kept.content):
            raise Conflict(
                f"The runs of {in_words(thing.path)} have another password {kept.path} than those "
                f"where it would go, so its next run would change that. Replace or remove one of "
                f"the two among the passwords of the project {kept.project}."
            )
        there.used_with = sorted({*there.used_with, *ways})
        kept.used_with = sorted(set(kept.used_with) - set(ways))
        if not kept.used_with:
            db.session.delete(kept)


signals.events_stored.connect(_store_reported)
thing_moved.connect(_follow)

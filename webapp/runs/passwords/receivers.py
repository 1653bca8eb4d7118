"""Storing the passwords that runs make, and moving them with the things that they were made for."""

import json
from typing import Any

import sqlalchemy as sa
from cryptography.fernet import Fernet

from webapp.common.generated_passwords import MOST_HOSTS, password_in
from webapp.core.named.models import NamedThing
from webapp.core.named.placement import thing_moved
from webapp.core.named.uses import in_words, uses_of
from webapp.core.problems import Conflict
from webapp.core.storage.database import db, now
from webapp.rundir.events import Event
from webapp.rundir.job import Job
from webapp.runs import signals
from webapp.runs.models import Run, RunSecrets
from webapp.runs.passwords.models import GeneratedPassword
from webapp.runs.passwords.store import find_password, forget, remove_plain_copy


def _store_reported(run: Run, events: list[Event]) -> None:
    if not (reports := [each["password"] for each in events if each.get("password")]):
        return
    job = db.session.scalar(sa.select(RunSecrets.job).filter_by(run_id=run.id))
    key = Fernet(Job.from_json(job or "").sealing_key or "")
    way = "\n".join(sorted(uses_of(f"runs/{run.id}")))
    for sealed in reports:
        reported = json.loads(key.decrypt(sealed))
        if kept := _store(run, reported):
            kept.used_with = sorted({*(kept.used_with or []), way})
            kept.hosts = sorted({*(kept.hosts or []), *reported["hosts"]})[:MOST_HOSTS]
            # The server will delete that file, so it takes only a trusted run's word for it.
            if run.sandboxed is False and not run.queue and reported["plain_copy"]:
                kept.plain_copy = reported["plain_copy"]


def _store(run: Run, reported: dict[str, Any]) -> GeneratedPassword | None:
    """`was` is what the run had before `content`. Either is None where there was no file."""
    project, path, content = reported["project"], reported["path"], reported["content"]
    was, is_now = (each and password_in(each) for each in (reported["was"], content))
    kept = find_password(project, run.scope, path)
    stored = kept and password_in(kept.content)
    if kept and stored == is_now:
        if len(content) > len(kept.content):  # It has been given a salt.
            kept.content, kept.updated_at = content, now()
        return kept
    if was == is_now:  # Somebody has replaced or removed it during the run.
        return None
    if kept and stored == was:  # The playbook has changed its file.
        _put(run, project, f"{path} (previous)", kept.content)
        if content is None:
            kept.plain_copy = None
            forget(kept)
    elif kept:  # So has somebody else. The hosts may have either, so both are kept.
        path = f"{path} (of run {run.id})"
    return None if content is None else _put(run, project, path, content)


def _put(run: Run, project: str, path: str, content: str) -> GeneratedPassword:
    if (kept := find_password(project, run.scope, path)) is None:
        db.session.add(kept := GeneratedPassword(project=project, scope=run.scope, path=path))
    kept.content, kept.updated_at = content, now()
    return kept


def _follow(thing: NamedThing, before: str, after: str) -> None:
    """One that others use too is copied, since their hosts have it as well."""
    moved = []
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
        there.hosts = there.hosts or kept.hosts
        kept.used_with = sorted(set(kept.used_with) - set(ways))
        moved.append(kept)
    for kept in moved:  # Only now that none can be refused.
        remove_plain_copy(kept)  # Whoever may use the project could read it.
        if not kept.used_with:
            forget(kept)


signals.events_stored.connect(_store_reported)
thing_moved.connect(_follow)

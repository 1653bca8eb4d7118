"""Listing, reading, replacing and removing a project's passwords, for its environments' editors."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field

from playdeck.formats.project_files import climbs_out
from webapp.accounts.environments.store import use_environment
from webapp.common.generated_passwords import password_in
from webapp.common.masking import MASK
from webapp.core import audit
from webapp.core.problems import Conflict, Invalid, NotFound
from webapp.core.reading.fields import Schema
from webapp.core.storage.database import db, lock_for_writing, now
from webapp.core.web.permissions import Actor, Permission
from webapp.resources.credentials.schema import Password
from webapp.resources.projects.folders import DEFAULT
from webapp.resources.projects.store import projects
from webapp.rundir.vocabulary import UNENDED
from webapp.runs.models import Run
from webapp.runs.passwords.models import GeneratedPassword, PasswordSeed


class PasswordIn(Schema):
    password: Annotated[Password, Field(min_length=1)]


def find_password(project: str, scope: str, path: str) -> GeneratedPassword | None:
    mine = sa.select(GeneratedPassword).filter_by(project=project, scope=scope, path=path)
    return db.session.scalar(mine)


def list_passwords(project: str, by: Actor) -> list[GeneratedPassword]:
    """A deleted project's are still listed, since hosts still have them."""
    mine = sa.select(GeneratedPassword).filter_by(project=project)
    found = db.session.scalars(mine.order_by(GeneratedPassword.scope, GeneratedPassword.path))
    own = [each for each in found if by.can(Permission.EDIT_THINGS, each.scope)]
    if not own and projects.find(project) is None:
        raise NotFound(projects.no_such(project))
    return own


def read_password(project: str, environment: str | None, path: str, by: Actor) -> GeneratedPassword:
    kept = _get(project, environment, path, by)
    _record(audit.Action.READ, kept, by)
    return kept


def replace_password(
    project: str, environment: str | None, path: str, password: str, by: Actor
) -> GeneratedPassword:
    """It need not exist yet, so that a team can bring the passwords that it has."""
    if password != password.strip() or " salt=" in password:
        raise Invalid(
            "password", "Ansible would drop spaces at its ends, or what follows ` salt=`."
        )
    if password == MASK:
        raise Invalid("password", f"{MASK} only stands for a secret. Send the password.")
    lock_for_writing()
    scope = environment or ""
    if (kept := find_password(project, scope, path)) and by.can(Permission.EDIT_THINGS, scope):
        remove_plain_copy(kept)
    else:
        _require_place(project, scope, path, by)
        db.session.add(kept := GeneratedPassword(project=project, scope=scope, path=path))
    kept.content, kept.updated_at = f"{password}\n", now()
    _record(audit.Action.REPLACE, kept, by)
    return kept


def remove_password(project: str, environment: str | None, path: str, by: Actor) -> None:
    """The next run makes a new one."""
    lock_for_writing()
    kept = _get(project, environment, path, by)
    forget(kept)
    _record(audit.Action.DELETE, kept, by)


def _get(project: str, environment: str | None, path: str, by: Actor) -> GeneratedPassword:
    kept = find_password(project, environment or "", path)
    if kept is None or not by.can(Permission.EDIT_THINGS, environment):
        where = "in that environment" if environment else "that is in no environment"
        raise NotFound(f"The project has no such password {where}.")
    return kept


def _require_place(project: str, scope: str, path: str, by: Actor) -> None:
    if projects.find(project) is None:
        raise NotFound(projects.no_such(project))
    use_environment(scope or None)
    by.require(Permission.EDIT_THINGS, scope)
    if climbs_out(path) or os.path.normpath(path) != path or path == "." or not path.isprintable():
        raise Invalid(
            "path", "Give the file's path from the project's top, such as credentials/db."
        )


def forget(kept: GeneratedPassword) -> None:
    remove_plain_copy(kept)
    db.session.delete(kept)
    db.session.execute(sa.delete(PasswordSeed).filter_by(project=kept.project, scope=kept.scope))


def remove_plain_copy(kept: GeneratedPassword) -> None:
    """A later run would take it for the project's own file."""
    if kept.plain_copy:
        may_read_it = sa.select(Run.id).where(
            Run.status.in_(UNENDED),
            Run.sandboxed.is_(False),
            sa.func.coalesce(Run.project, DEFAULT) == kept.project,
        )
        if run_id := db.session.scalar(may_read_it.limit(1)):
            raise Conflict(f"Run {run_id} may be using the file of {kept.path}. Wait for its end.")
        with suppress(OSError, UnicodeDecodeError):
            if password_in(Path(kept.plain_copy).read_text()) == password_in(kept.content):
                os.unlink(kept.plain_copy)
        kept.plain_copy = None


def _record(action: audit.Action, kept: GeneratedPassword, by: Actor) -> None:
    target = f"projects/{kept.project}/passwords/{kept.path}"
    audit.record(by, action, target, environment=kept.scope or None)
    db.session.commit()

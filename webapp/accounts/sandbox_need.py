"""Whether runs need the sandbox: once something is kept from a person who can write a playbook."""

import sqlalchemy as sa
from blinker import Signal

from webapp.accounts.models import Token, User
from webapp.accounts.sso_rules import can_make_editors
from webapp.common.sandbox_trial import WITHOUT_IT, why_sandbox_fails
from webapp.core.named.models import KINDS
from webapp.core.named.placement import ENVIRONMENTS
from webapp.core.named.uses import in_words
from webapp.core.problems import Conflict
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.core.web.permissions import Role

sandbox_coming = Signal("Sent before the sandbox comes on. A receiver returns a list of warnings.")

_WHAT_CHANGES = (
    "From now on, runs are in the sandbox. They cannot read the server's data, or the home folder, "
    "SSH keys, agent and environment variables of its account. Tasks on the server itself can "
    "write only to their own folders, and cannot use sudo. An admin can give a run or a template "
    "`sandbox: false`."
)


def sandbox_is_on() -> bool:
    chosen = settings().sandbox
    return bool(why_needed()) if chosen == "auto" else chosen


def why_needed(is_migrated: bool = True) -> str | None:
    """Whatever PLAYDECK_SANDBOX says. It finishes "Runs need the sandbox, because …"."""
    if can_make_editors(settings()):
        return "single sign-on can make an editor"
    reasons = _reasons() if is_migrated else list(filter(_can_be_asked, _reasons()))
    if not (path := reasons and db.session.scalar(sa.union_all(*reasons).limit(1))):
        return None
    plural, _, name = path.partition("/")
    return {
        ENVIRONMENTS: f"there is the environment {name}",
        "users": f"{name} is an editor",
        "tokens": f"the token {name} acts as an editor",
    }.get(plural, f"somebody who is not an admin last saved {in_words(path)}")


def admit_to_team() -> list[str]:
    """Call it before an environment or an editor is added. It refuses, or returns warnings."""
    if settings().sandbox is False:
        return []
    is_first = not sandbox_is_on()
    if cause := why_sandbox_fails(settings().machines_sandbox()):
        raise Conflict(
            f"With editors or environments, runs need the sandbox. But {cause} {WITHOUT_IT}"
        )
    if not is_first:
        return []
    return [_WHAT_CHANGES, *(each for _, found in sandbox_coming.send() for each in found)]


def _can_be_asked(query: sa.Select[str]) -> bool:
    try:
        db.session.scalar(query)
    except sa.exc.DatabaseError:  # An earlier release lacks its table or column.
        return False
    return True


def _reasons() -> list[sa.Select[str]]:
    """From the tables, so that the answer never depends on who asks."""

    def paths(table: sa.FromClause, *where: sa.ColumnElement[bool]) -> sa.Select[str]:
        return sa.select(f"{table.description}/" + table.c.name).where(*where)

    users, tokens = User.__table__, Token.__table__
    things = [model.__table__ for model in KINDS.values()]
    return [
        paths(KINDS[ENVIRONMENTS].__table__),
        paths(users, users.c.role == Role.EDITOR),
        paths(tokens, tokens.c.role == Role.EDITOR),
        # What an editor has written must not get the account's powers when they leave.
        *(paths(each, ~each.c.saved_by_admin) for each in things),
    ]

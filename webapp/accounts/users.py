"""Users."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm.exc import StaleDataError

from webapp.accounts import signals
from webapp.accounts.models import User
from webapp.accounts.passwords import (
    Password,
    end_sessions,
    hash_password,
    new_setup_link,
    store_password,
)
from webapp.accounts.sandbox_need import admit_to_team
from webapp.accounts.tokens import TokenIn, create_token
from webapp.common.masking import MASK
from webapp.core import audit
from webapp.core.changes import CHANGED, changes_between
from webapp.core.instance import write_private
from webapp.core.named.schema import ThingIn
from webapp.core.problems import Conflict, Invalid, NotFound, Stale
from webapp.core.reading.fields import UP_TO_10_000, Line
from webapp.core.settings import settings
from webapp.core.storage.database import db, lock_for_writing
from webapp.core.web.canceled_by_save import canceled_by_save
from webapp.core.web.paging import NameSearch
from webapp.core.web.permissions import COMMAND_LINE, Actor, Permission, Role
from webapp.core.web.versions import Seen, check_version

FIRST_ADMIN = "admin"
# Wider than other names, for what providers send: o'brien@, Entra's #EXT#, or Auth0's auth0|7.
_NAME = re.compile(r"\w[\w .@+'’#|:,-]{0,99}")


class UserIn(ThingIn):
    """A field that is left out stays as it is."""

    read_only = ("sso", "sso_groups")

    role: Role | None = Field(None, description="For a new user, `viewer` by default.")
    password: Password | None = None
    disabled: bool | None = None
    groups: Annotated[list[Line], UP_TO_10_000] | None = Field(
        None,
        description="For environments. Those from single sign-on stay, and follow the provider.",
    )


class SavedUser(NamedTuple):
    user: User
    is_new: bool
    warnings: list[str]


def check_user_name(name: str) -> None:
    if not _NAME.fullmatch(name) or name != name.strip():
        message = "A name has up to 100 letters, digits, spaces and . _ - @ + ' # | : ,"
        raise Invalid("name", f"{message} and starts with a letter or a digit.")


def find_user(name: str) -> User | None:
    return db.session.scalar(sa.select(User).where(User.name == name))


def get_user(name: str, by: Actor) -> User:
    """Return a user whose account `by` may manage: their own, or anyone's for an admin."""
    if name != by.name:
        by.require(Permission.MANAGE_USERS)
    if (user := find_user(name)) is None:
        raise NotFound(f"There is no user named {name}.")
    return user


def list_users(query: NameSearch | None = None) -> Sequence[User]:
    """A page and one more, or with no query all."""
    users = sa.select(User).order_by(User.name)
    if query:
        names = db.session.scalars(sa.select(User.name).order_by(User.name)).all()
        users = users.where(User.name.in_(query.choose(names)))
    return db.session.scalars(users).all()


def save_user(name: str, given: UserIn, by: Actor, seen: Seen = None) -> SavedUser:
    """Create or change a user."""
    check_user_name(name)
    user = find_user(name)
    is_new = user is None
    user = user or User(name=name, role=Role.VIEWER, disabled=False, groups=[], sso_groups=[])
    if given.password == MASK and not user.password_hash:
        message = f"{MASK} keeps a stored password, but none is stored. Send the password."
        raise Invalid("password", message)
    # Single sign-on that can make an editor has turned the sandbox on from the start.
    is_new_editor = given.role is Role.EDITOR and user.role is not Role.EDITOR
    warnings = admit_to_team() if is_new_editor and by.is_everywhere else []
    typed = given.password
    new_hash = None if typed is None or typed == MASK else hash_password(user, typed)
    if seen is not None:
        _hold_version(name, seen)
    before = {} if is_new else _audited(user)
    if new_hash:
        store_password(user, new_hash, by)
    user.role = given.role or user.role
    user.disabled = user.disabled if given.disabled is None else given.disabled
    if given.groups is not None:
        # Sending back what was read must not make the provider's groups permanent.
        theirs = set(user.sso_groups) - set(user.groups)
        user.groups = sorted(
            {each.strip().removeprefix("@") for each in given.groups} - theirs - {""}
        )
    if user.disabled:
        end_sessions(user)
    db.session.add(user)
    action = audit.Action.CREATE if is_new else audit.Action.REPLACE
    changes = changes_between(before, _audited(user)) | ({"password": CHANGED} if new_hash else {})
    audit.record(
        by, action, f"users/{name}", changes, role=user.role, disabled=user.disabled or None
    )
    try:
        _keep_an_admin(name)
    except (sa.exc.IntegrityError, StaleDataError):
        db.session.rollback()
        raise Conflict(f"Another request has just changed the user {name}. Try again.") from None
    warnings += canceled_by_save(by)
    db.session.commit()
    return SavedUser(user, is_new, warnings)


def add_user(name: str, given: UserIn, by: Actor) -> SavedUser:
    if find_user(name):
        raise Invalid("name", f"There is a user named {name} already.")
    return save_user(name, given, by)


def delete_user(user: User, by: Actor, seen: Seen = None) -> None:
    """Their runs and audit entries stay, under their name."""
    name = user.name
    if seen is not None:
        _hold_version(name, seen)
    db.session.execute(sa.delete(User).where(User.id == user.id))
    _keep_an_admin(name)
    signals.user_deleted.send(name, by=by)
    audit.record(by, audit.Action.DELETE, f"users/{name}")
    db.session.commit()


def create_first_admin() -> None:
    if db.session.scalar(sa.select(User.id).limit(1)) is None:
        admin = User(name=FIRST_ADMIN, role=Role.ADMIN)
        secret = create_token(admin, TokenIn(name="admin.token"), COMMAND_LINE).secret
        write_private(settings().paths.admin_token, secret.encode() + b"\n")


def first_admin_setup_link() -> str | None:
    """A fresh link, for as long as the first admin has chosen no password."""
    admin = find_user(FIRST_ADMIN)
    if admin is None or admin.id != 1 or admin.password_hash or admin.disabled:
        return None
    return new_setup_link(admin)


def _audited(user: User) -> dict[str, Any]:
    return {"role": user.role.value, "disabled": user.disabled, "groups": user.groups}


def _hold_version(name: str, seen: Seen) -> None:
    """Refuse a stale change, and let no other in until the commit."""
    lock_for_writing()
    newest = sa.select(User).where(User.name == name).execution_options(populate_existing=True)
    user = db.session.scalar(newest)
    try:
        check_version(f"user {name}", user.version if user else None, seen)
    except Stale:
        db.session.rollback()
        raise


def _keep_an_admin(name: str) -> None:
    """Call it after the change: the write lock is then held, so two requests cannot both pass."""
    db.session.flush()
    if not db.session.scalar(sa.select(User.id).filter_by(role=Role.ADMIN, disabled=False)):
        db.session.rollback()
        raise Conflict(f"{name} is the last admin. Make another user an admin first.")

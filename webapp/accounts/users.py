"""Users."""

import sqlalchemy as sa

from webapp.accounts.models import User
from webapp.accounts.passwords import new_setup_link
from webapp.accounts.tokens import create_token
from webapp.instance import write_private
from webapp.problems import NotFound
from webapp.settings import settings
from webapp.storage.database import db
from webapp.web.permissions import COMMAND_LINE, Actor, Permission, Role

FIRST_ADMIN = "admin"


def find_user(name: str) -> User | None:
    return db.session.scalar(sa.select(User).where(User.name == name))


def get_user(name: str, by: Actor) -> User:
    """Return a user whose account `by` may manage: their own, or anyone's for an admin."""
    if name != by.name:
        by.require(Permission.MANAGE_USERS)
    if (user := find_user(name)) is None:
        raise NotFound(f"There is no user named {name}.")
    return user


def create_first_admin() -> None:
    if db.session.scalar(sa.select(User.id).limit(1)) is None:
        admin = User(name=FIRST_ADMIN, role=Role.ADMIN)
        _, secret = create_token(admin, "admin.token", COMMAND_LINE)
        write_private(settings().paths.admin_token, secret.encode() + b"\n")


def first_admin_setup_link() -> str | None:
    """A fresh link, for as long as the first admin has chosen no password."""
    admin = find_user(FIRST_ADMIN)
    return new_setup_link(admin) if admin and admin.id == 1 and not admin.password_hash else None

"""The newest password link that an admin has made, so that its page can be reloaded.

The database has only the link's digest. The link waits, encrypted, in the admin's own cookie.
"""

from cryptography.fernet import InvalidToken
from flask import session

from webapp.accounts.models import User
from webapp.accounts.passwords import issue_setup_link, user_of_setup_link
from webapp.core.problems import NotFound
from webapp.core.storage.encryption import seal, unseal
from webapp.core.web.permissions import Actor

_COOKIE_KEY = "password_link"


def issue_and_keep(user: User, by: Actor) -> None:
    session[_COOKIE_KEY] = seal(issue_setup_link(user, by))


def kept_link(user: User) -> str | None:
    """None unless it is this user's, and still works."""
    try:
        link: str = unseal(session[_COOKIE_KEY])
        return link if user_of_setup_link(link.rpartition("=")[2]).id == user.id else None
    except (KeyError, InvalidToken, NotFound):
        return None

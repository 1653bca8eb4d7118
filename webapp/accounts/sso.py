"""Single sign-on: from what the provider says about a person to a user with a role."""

from typing import Any

import sqlalchemy as sa

from webapp.accounts.models import Token, User
from webapp.accounts.passwords import end_sessions
from webapp.accounts.sessions import note_failure, start_session
from webapp.accounts.sso_rules import (
    claim,
    domain_of,
    groups_of,
    has_too_many_groups,
    is_in_domains,
    role_of,
    why_not_in_domains,
)
from webapp.accounts.users import UserIn, check_user_name, save_user
from webapp.core import audit
from webapp.core.changes import changes_between
from webapp.core.problems import Conflict, Forbidden, Invalid, Problem
from webapp.core.settings import settings
from webapp.core.storage.database import db, now
from webapp.core.web.permissions import Actor, Role

_PROVIDER = Actor("(single sign-on)", Role.ADMIN)
_MOST_LISTED = 200


def sign_in_with(claims: dict[str, Any]) -> None:
    config = settings()
    # Only the subject is the provider's promise; people can often choose their own name there.
    identity = f"{(config.oidc_issuer or '').rstrip('/')} {claims['sub']}"
    user = db.session.scalar(sa.select(User).where(User.oidc_identity == identity))
    offered = claim(claims, config.oidc_username_claim) or claims.get("email") or claims["sub"]
    name = user.name if user else str(offered)
    try:
        if not is_in_domains(claims, config):
            raise Forbidden(why_not_in_domains(claims, config))
        role = role_of(claims, config)
        # Unknown groups prove nothing: they neither keep a higher role nor take one away.
        if has_too_many_groups(claims, config) and (
            role is None or (user and user.role is not role)
        ):
            raise Forbidden(
                "You are in too many groups for the provider to send them. Ask an admin to have "
                "it send only the groups that are assigned to this application."
            )
        if role is None:
            if user:
                _shut_out(user)
            raise Forbidden(
                "None of your groups has a role here. Ask an admin for access; the audit log shows "
                "which groups arrived."
            )
        if user is None:
            user = _create(name, identity, role)
        elif user.disabled:
            raise Forbidden(f"The user {name} is disabled. Ask an admin for access.")
        elif user.role is not role:
            save_user(name, UserIn(role=role), _PROVIDER)
        _set_groups(user, groups_of(claims, config))
    except Problem as problem:
        arrived = {
            "groups": [each[:200] for each in groups_of(claims, config)[:_MOST_LISTED]],
            "claims": [each[:200] for each in sorted(claims)[:_MOST_LISTED]],
            "domain": domain_of(claims, config),
        }
        note_failure(_PROVIDER.name, name_given=name[:100], why=problem.detail, **arrived)
        raise
    user.signed_in_at = now()
    start_session(user)


def _create(name: str, identity: str, role: Role) -> User:
    try:
        check_user_name(name)
    except Invalid as problem:
        raise Forbidden(
            f"Your name at the provider cannot be used here. {problem.errors[0].message} "
            "An admin can choose another claim with PLAYDECK_OIDC_USERNAME_CLAIM."
        ) from None
    db.session.add(user := User(name=name, role=role, oidc_identity=identity))
    try:
        db.session.flush()
    except sa.exc.IntegrityError:
        db.session.rollback()
        raise Conflict(
            f"The name {name} belongs to another user here, and single sign-on never takes over "
            "an account. An admin can delete that user to free the name."
        ) from None
    audit.record(_PROVIDER, audit.Action.CREATE, f"users/{name}", role=role)
    return user


def _set_groups(user: User, arrived: list[str]) -> None:
    if (groups := sorted(set(arrived))) != user.sso_groups:
        changes = changes_between({"sso_groups": user.sso_groups}, {"sso_groups": groups})
        audit.record(_PROVIDER, audit.Action.REPLACE, f"users/{user.name}", changes)
        user.sso_groups = groups


def _shut_out(user: User) -> None:
    end_sessions(user)
    _set_groups(user, [])
    db.session.execute(sa.delete(Token).where(Token.user_id == user.id))
    audit.record(_PROVIDER, audit.Action.DELETE, f"users/{user.name}/tokens")

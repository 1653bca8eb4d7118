"""Single sign-on: from what the provider says about a person to a user with a role."""

from typing import Any

import sqlalchemy as sa

from webapp.accounts.models import Token, User
from webapp.accounts.passwords import end_sessions
from webapp.accounts.provider import check_provider_settings
from webapp.accounts.sessions import note_failure, start_session
from webapp.accounts.users import UserIn, save_user
from webapp.core import audit
from webapp.core.instance import StartupError
from webapp.core.named.schema import check_name
from webapp.core.problems import Conflict, Forbidden, Invalid, Problem
from webapp.core.settings import Settings, settings
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Role

_PROVIDER = Actor("(single sign-on)", Role.ADMIN)


def check_sso_settings(config: Settings) -> None:
    """At start, so that a mistake does not wait for the first person who signs in."""
    if config.oidc_issuer:
        check_provider_settings(config)
        if not any([_roles_by_group(config), _default_role(config)]):
            raise StartupError(
                "Nobody could use single sign-on. Set PLAYDECK_OIDC_ROLES, such as "
                "`ops=editor,devs=operator`, or PLAYDECK_OIDC_DEFAULT_ROLE."
            )


def sign_in_with(claims: dict[str, Any]) -> None:
    config = settings()
    # Only the subject is the provider's promise; people can often choose their own name there.
    identity = f"{(config.oidc_issuer or '').rstrip('/')} {claims['sub']}"
    user = db.session.scalar(sa.select(User).where(User.oidc_identity == identity))
    offered = _claim(claims, config.oidc_username_claim) or claims.get("email") or claims["sub"]
    name = user.name if user else str(offered)
    try:
        if (role := _role_of(claims, config)) is None:
            if user:
                _shut_out(user)
            raise Forbidden("None of your groups has a role here. Ask an admin for access.")
        if user is None:
            user = _create(name, identity, role)
        elif user.disabled:
            raise Forbidden(f"The user {name} is disabled. Ask an admin for access.")
        elif user.role is not role:
            save_user(name, UserIn(role=role), _PROVIDER)
    except Problem as problem:
        note_failure(_PROVIDER.name, name_given=name[:100], why=problem.detail)
        raise
    start_session(user)


def _create(name: str, identity: str, role: Role) -> User:
    try:
        check_name(name)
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


def _shut_out(user: User) -> None:
    end_sessions(user)
    db.session.execute(sa.delete(Token).where(Token.user_id == user.id))
    audit.record(_PROVIDER, audit.Action.DELETE, f"users/{user.name}/tokens")


def _role_of(claims: dict[str, Any], config: Settings) -> Role | None:
    given = _claim(claims, config.oidc_groups_claim)
    groups = given if isinstance(given, list) else [given]
    roles = [role for group, role in _roles_by_group(config).items() if group in groups]
    return max(roles, key=lambda role: role.rank, default=_default_role(config))


def _claim(claims: Any, path: str) -> Any:
    """A claim by its name, or by a dotted path such as `realm_access.roles`."""
    if not isinstance(claims, dict):
        return None
    first, dot, rest = path.partition(".")
    return claims.get(path) if path in claims or not dot else _claim(claims.get(first), rest)


def _roles_by_group(config: Settings) -> dict[str, Role]:
    pairs = [each.rpartition("=") for each in config.oidc_roles.split(",") if each.strip()]
    if not all(group.strip() for group, _, _ in pairs):
        raise StartupError("PLAYDECK_OIDC_ROLES takes pairs, such as `ops=editor,devs=operator`.")
    return {group.strip(): _role(role, "PLAYDECK_OIDC_ROLES") for group, _, role in pairs}


def _default_role(config: Settings) -> Role | None:
    name = config.oidc_default_role
    return _role(name, "PLAYDECK_OIDC_DEFAULT_ROLE") if name else None


def _role(name: str, setting: str) -> Role:
    try:
        return Role(name.strip())
    except ValueError:
        raise StartupError(f"{setting}: `{name}` is not one of {', '.join(Role)}.") from None

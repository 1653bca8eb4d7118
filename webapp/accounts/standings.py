"""What a user is in each environment, and so the actor that they are."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from webapp.accounts.environments.models import Environment
from webapp.accounts.environments.schema import GROUP_MARK
from webapp.accounts.models import User
from webapp.core.named.models import KINDS
from webapp.core.storage.database import db
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.permissions import Actor, Role, Standing


def actor_of(user: User, ceiling: Role = Role.ADMIN) -> Actor:
    """`ceiling` is a token's limit, which holds in every environment."""
    with seeing_everything():
        saved = db.session.execute(sa.select(Environment.name, Environment.masked)).all()
    known_as = _names_of(user)
    standings = (_standing(user, known_as, name, rules, ceiling) for name, rules in saved)
    may_launch = user.role is not Role.ADMIN and ceiling is not Role.VIEWER
    return Actor(
        user.name,
        _lower(user.role, ceiling),
        user.id,
        ceiling=ceiling,
        since=user.created_at,
        standings=tuple(sorted(filter(None, standings))),
        launches=_launched_by(known_as) if may_launch else frozenset(),
        is_everywhere=user.role is Role.ADMIN,
    )


def sees_every_environment(actor: Actor) -> bool:
    with seeing_everything():
        return all(map(actor.sees, db.session.scalars(sa.select(Environment.name))))


def is_the_same_person(one: Actor, other: Actor) -> bool:
    """Whatever has become of their environments."""
    alike: dict[str, Any] = {"standings": (), "launches": frozenset()}
    return replace(one, **alike) == replace(other, **alike)


def _names_of(user: User) -> set[str]:
    # Keycloak sends the path `/ops` for the group `ops`.
    groups = {form for each in user.all_groups for form in (each, each.removeprefix("/"))}
    return {user.name, *(GROUP_MARK + each for each in groups)}


def _launched_by(known_as: set[str]) -> frozenset[str]:
    templates = KINDS["templates"].__table__.c
    listed = sa.select(templates.name, templates.launchers).where(templates.launchers.is_not(None))
    return frozenset(name for name, who in db.session.execute(listed) if known_as & {*who})


def _standing(
    user: User, known_as: set[str], name: str, rules: dict[str, Any], ceiling: Role
) -> Standing | None:
    roles = [
        _lower(Role(rules["members"][each]), Role.EDITOR) for each in known_as & {*rules["members"]}
    ]
    is_listed = not known_as.isdisjoint(rules["approvers"])
    if user.role is Role.ADMIN:
        roles.append(Role.ADMIN)
    if not (roles or is_listed):
        return None
    role = max(roles, key=lambda each: each.rank, default=Role.VIEWER)
    approves = is_listed if rules["approvers"] else role.rank >= Role.EDITOR.rank
    return Standing(name, _lower(role, ceiling), approves and ceiling.rank >= Role.EDITOR.rank)


def _lower(one: Role, other: Role) -> Role:
    return min(one, other, key=lambda each: each.rank)

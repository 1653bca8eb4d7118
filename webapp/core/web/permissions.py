"""Who may do what. Every route and page declares one permission with `@requires`."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum, auto
from typing import Any, NamedTuple, TypeVar

from flask import g

from webapp.core.problems import Forbidden
from webapp.core.storage.sight import OUTSIDE, Sight

View = TypeVar("View", bound=Callable[..., Any])


class Role(StrEnum):
    """Each role can do all that the ones before it can."""

    VIEWER = auto()
    OPERATOR = auto()
    EDITOR = auto()
    ADMIN = auto()

    @property
    def rank(self) -> int:
        return list(Role).index(self)


class Permission(StrEnum):
    PUBLIC = auto()
    READ_RUNS = auto()
    READ_HISTORY = auto()
    MANAGE_OWN_ACCOUNT = auto()
    READ_METRICS = auto()
    READ_TEMPLATES = auto()
    LAUNCH_TEMPLATES = auto()
    CONTROL_OWN_RUNS = auto()
    RUN_ANYTHING = auto()
    CONTROL_ANY_RUN = auto()
    DELETE_RUNS = auto()
    APPROVE_RUNS = auto()
    EDIT_THINGS = auto()
    USE_SERVER_FOLDERS = auto()
    MANAGE_USERS = auto()
    READ_ENVIRONMENTS = auto()
    MANAGE_ENVIRONMENTS = auto()
    READ_AUDIT = auto()


LEAST_ROLE = {
    Permission.PUBLIC: Role.VIEWER,
    Permission.READ_RUNS: Role.VIEWER,
    Permission.READ_HISTORY: Role.VIEWER,
    Permission.MANAGE_OWN_ACCOUNT: Role.VIEWER,
    Permission.READ_METRICS: Role.VIEWER,
    Permission.READ_TEMPLATES: Role.OPERATOR,
    Permission.LAUNCH_TEMPLATES: Role.OPERATOR,
    Permission.CONTROL_OWN_RUNS: Role.OPERATOR,
    Permission.RUN_ANYTHING: Role.EDITOR,
    Permission.CONTROL_ANY_RUN: Role.EDITOR,
    Permission.DELETE_RUNS: Role.EDITOR,
    Permission.APPROVE_RUNS: Role.EDITOR,
    Permission.EDIT_THINGS: Role.EDITOR,
    Permission.USE_SERVER_FOLDERS: Role.ADMIN,
    Permission.MANAGE_USERS: Role.ADMIN,
    Permission.READ_ENVIRONMENTS: Role.VIEWER,
    Permission.MANAGE_ENVIRONMENTS: Role.ADMIN,
    Permission.READ_AUDIT: Role.ADMIN,
}

_FOR_TEMPLATE_TOKENS = (
    Permission.PUBLIC,
    Permission.READ_RUNS,
    Permission.LAUNCH_TEMPLATES,
    Permission.CONTROL_OWN_RUNS,
)
_FOR_LAUNCHERS = (
    Permission.READ_TEMPLATES,
    Permission.LAUNCH_TEMPLATES,
    Permission.CONTROL_OWN_RUNS,
)


class Standing(NamedTuple):
    """What an actor is in one environment."""

    environment: str
    role: Role
    """At most an editor's, unless the actor is an admin."""
    approves: bool


@dataclass(frozen=True)
class Actor:
    """Whoever is behind an action: a user, through a token or a browser, or the server itself."""

    name: str
    role: Role
    user_id: int | None = None
    token_id: int | None = None
    session_id: int | None = None
    templates: tuple[str, ...] | None = None
    """For a token that is limited to some templates, their names."""
    ceiling: Role = Role.ADMIN
    """A token's limit. `role` and `standings` keep to it already."""
    since: datetime | None = None
    """When the user was created."""
    token_name: str | None = None
    standings: tuple[Standing, ...] = ()
    """In each environment that the actor may see. `role` holds outside of all."""
    launches: frozenset[str] = frozenset()
    """The templates whose `launchers` name the actor. For these, a viewer is an operator."""
    is_everywhere: bool = False
    """For an admin or the server itself, whose `role` holds in every environment."""

    @property
    def is_limited(self) -> bool:
        """For a token that was made weaker than its user. It cannot reach the user's account."""
        return self.ceiling is not Role.ADMIN

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN

    @property
    def sight(self) -> Sight:
        if self.is_everywhere:
            return None
        return frozenset({OUTSIDE, *(each.environment for each in self.standings)})

    def as_launcher(self, *templates: str | None) -> "Actor":
        """As what the actor deals with one of these templates, or with its runs."""
        if self.launches.isdisjoint(templates):
            return self

        def raised(role: Role) -> Role:
            return Role.OPERATOR if role is Role.VIEWER else role

        standings = tuple(each._replace(role=raised(each.role)) for each in self.standings)
        return replace(self, role=raised(self.role), standings=standings)

    def sees(self, environment: str | None) -> bool:
        return self._standing(environment) is not None

    def can(self, permission: Permission, environment: str | None = None) -> bool:
        return self._why_not(permission, environment) is None

    def require(self, permission: Permission, environment: str | None = None) -> None:
        if reason := self._why_not(permission, environment):
            raise Forbidden(reason)

    def can_somewhere(self, permission: Permission) -> bool:
        places = (OUTSIDE, *(each.environment for each in self.standings))
        actor = self.as_launcher(*self.launches) if permission in _FOR_LAUNCHERS else self
        return any(actor.can(permission, each) for each in places)

    def require_somewhere(self, permission: Permission) -> None:
        """Before it is known which environment a request is about."""
        if self.can_somewhere(permission):
            return
        if permission is Permission.APPROVE_RUNS and self.standings and self.templates is None:
            raise Forbidden(
                "You are not an approver in any environment, nor an editor outside of them. "
                "A token that is limited to a role below editor is neither."
            )
        higher = [each for each in self.standings if each.role.rank > self.role.rank]
        highest = max(higher, key=lambda each: each.role.rank, default=None)
        self.require(permission, highest.environment if highest else None)

    def did(self, name: str, when: datetime) -> bool:
        """Whether a deed under this name was the actor's, and not a deleted namesake's."""
        return name == self.name and (self.since is None or self.since <= when)

    def _standing(self, environment: str | None) -> Standing | None:
        found = next((each for each in self.standings if each.environment == environment), None)
        if found is None and not environment:
            return Standing(OUTSIDE, self.role, self.role.rank >= Role.EDITOR.rank)
        if found is None and self.is_everywhere:
            return Standing(str(environment), self.role, approves=False)
        return found

    def _why_not(self, permission: Permission, environment: str | None) -> str | None:
        if self.templates is not None and permission not in _FOR_TEMPLATE_TOKENS:
            return (
                f"This token may only launch the templates {', '.join(self.templates)}, "
                "and read and control their runs."
            )
        if self.is_limited and permission is Permission.MANAGE_OWN_ACCOUNT:
            return "A limited token cannot manage its user's account. Sign in, or use a full token."
        if (standing := self._standing(environment)) is None:
            return "This reaches into an environment of which you are not a member."
        if environment and permission is Permission.APPROVE_RUNS:
            return None if standing.approves else f"You are not an approver in {environment}."
        if standing.role.rank < LEAST_ROLE[permission].rank:
            where = f" in {environment}" if environment else ""
            return (
                f"This needs the {LEAST_ROLE[permission]} role or above "
                f"({permission.replace('_', ' ')}), and you are acting as {standing.role}{where}."
            )
        return None


COMMAND_LINE = Actor("(command line)", Role.ADMIN, is_everywhere=True)


def requires(permission: Permission) -> Callable[[View], View]:
    """Declare a view's permission. A view without one is refused to everybody."""

    def declare(view: View) -> View:
        vars(view)["permission"] = permission
        return view

    return declare


def current_actor() -> Actor:
    actor: Actor = g.actor
    return actor


def route_allows(environments: Iterable[str | None], *templates: str | None) -> bool:
    """Whether the actor holds the permission of the present route in one of these.

    The guard lets in whoever holds it anywhere. So what a route finds is asked about again.
    """
    if (permission := g.get("permission")) is None:
        return True
    return any(
        current_actor().as_launcher(*templates).can(permission, each) for each in environments
    )


def require_of_route(environments: Collection[str | None], *templates: str | None) -> None:
    if not route_allows(environments, *templates):
        actor = current_actor()
        actor.require(g.permission, next(filter(actor.sees, environments), None))

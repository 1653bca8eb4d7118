"""Who may do what. Every route and page declares one permission with `@requires`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from typing import Any, TypeVar

from flask import g

from webapp.core.problems import Forbidden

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
    FORGET_HOST_KEYS = auto()
    MANAGE_USERS = auto()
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
    Permission.FORGET_HOST_KEYS: Role.ADMIN,
    Permission.MANAGE_USERS: Role.ADMIN,
    Permission.READ_AUDIT: Role.ADMIN,
}

_FOR_TEMPLATE_TOKENS = (
    Permission.PUBLIC,
    Permission.READ_RUNS,
    Permission.LAUNCH_TEMPLATES,
    Permission.CONTROL_OWN_RUNS,
)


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
    is_limited: bool = False
    """For a token that was made weaker than its user. It cannot reach the user's account."""
    since: datetime | None = None
    """When the user was created."""

    def can(self, permission: Permission) -> bool:
        return self._why_not(permission) is None

    def require(self, permission: Permission) -> None:
        if reason := self._why_not(permission):
            raise Forbidden(reason)

    def did(self, name: str, when: datetime) -> bool:
        """Whether a deed under this name was the actor's, and not a deleted namesake's."""
        return name == self.name and (self.since is None or self.since <= when)

    def _why_not(self, permission: Permission) -> str | None:
        if self.templates is not None and permission not in _FOR_TEMPLATE_TOKENS:
            return (
                f"This token may only launch the templates {', '.join(self.templates)}, "
                "and read and control their runs."
            )
        if self.is_limited and permission is Permission.MANAGE_OWN_ACCOUNT:
            return "A limited token cannot manage its user's account. Sign in, or use a full token."
        if self.role.rank < LEAST_ROLE[permission].rank:
            return (
                f"This needs the {LEAST_ROLE[permission]} role or above "
                f"({permission.replace('_', ' ')}), and you are acting as {self.role}."
            )
        return None


COMMAND_LINE = Actor("(command line)", Role.ADMIN)


def requires(permission: Permission) -> Callable[[View], View]:
    """Declare a view's permission. A view without one is refused to everybody."""

    def declare(view: View) -> View:
        vars(view)["permission"] = permission
        return view

    return declare


def current_actor() -> Actor:
    actor: Actor = g.actor
    return actor

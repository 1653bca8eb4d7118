from typing import Any, Self

from flask import Response
from pydantic import Field

from webapp.accounts.models import User
from webapp.accounts.passwords import PasswordChange, change_own_password, issue_setup_link
from webapp.accounts.tokens import TokenIn, create_token, list_tokens, revoke_token
from webapp.accounts.users import UserIn, delete_user, get_user, list_users, save_user
from webapp.common.masking import MASK
from webapp.core.audit import AuditFilter, list_entries
from webapp.core.web.api_blueprint import Api, Out, Time, answers, json_response
from webapp.core.web.errors import ProblemOut
from webapp.core.web.paging import AfterKey, NameSearch, Page, page_of
from webapp.core.web.permissions import Permission, Role, current_actor, requires
from webapp.core.web.versions import as_etag, seen_in_header

api = Api("accounts")


class UserOut(Out):
    name: str
    role: Role
    password: str | None
    disabled: bool
    sso: bool
    groups: list[str]
    sso_groups: list[str] = Field(description="Those of `groups` that single sign-on gave.")
    created_at: Time

    @classmethod
    def of(cls, user: User) -> Self:
        return cls(
            name=user.name,
            role=user.role,
            password=MASK if user.password_hash else None,
            disabled=user.disabled,
            sso=user.oidc_identity is not None,
            groups=user.all_groups,
            sso_groups=user.sso_groups,
            created_at=user.created_at,
        )


class SavedUserOut(UserOut):
    warnings: list[str] = Field([], description="What this changes for runs, or which it cancels.")


class LinkOut(Out):
    link: str


class TokenOut(Out):
    id: int
    name: str
    role: Role | None
    templates: list[str] | None
    created_at: Time
    expires_at: Time | None
    last_used_at: Time | None


class NewTokenOut(TokenOut):
    token: str
    warnings: list[str] = Field(description="What the first editor's token changes for runs.")


class AuditEntryOut(Out):
    id: int
    time: Time
    user: str
    action: str
    target: str
    details: dict[str, Any]
    changes: dict[str, Any] | None = Field(
        description="By field: `from` and `to`, lines `removed` and `added`, or just `changed`."
    )
    token: dict[str, Any] | None = Field(description="The `id` and `name` of the token used.")


@api.get("/users")
@requires(Permission.MANAGE_USERS)
def users(query: NameSearch) -> Page[UserOut]:
    """List the users."""
    rows = list_users(query)
    return page_of(rows, query, lambda user: user.name, UserOut.of)


@api.get("/users/<name>")
@requires(Permission.MANAGE_OWN_ACCOUNT)
@answers({200: UserOut})
def read(name: str) -> Response:
    """Read your own user, or as an admin any."""
    user = get_user(name, current_actor())
    return json_response(UserOut.of(user), ETag=as_etag(user.version))


@api.put("/users/<name>")
@requires(Permission.MANAGE_USERS)
@answers({200: SavedUserOut, 201: SavedUserOut, 412: ProblemOut})
def save(name: str, body: UserIn) -> Response:
    """Create or change a user."""
    user, is_new, warnings = save_user(name, body, current_actor(), seen_in_header())
    shown = UserOut.of(user)
    shown = SavedUserOut(**dict(shown), warnings=warnings) if warnings else shown
    return json_response(shown, 201 if is_new else 200, ETag=as_etag(user.version))


@api.delete("/users/<name>")
@requires(Permission.MANAGE_USERS)
@answers({204: None, 412: ProblemOut})
def delete(name: str) -> None:
    """Delete a user with their tokens. Their runs stay."""
    delete_user(get_user(name, current_actor()), current_actor(), seen_in_header())


@api.post("/users/<name>/password")
@requires(Permission.MANAGE_OWN_ACCOUNT)
def change_password(name: str, body: PasswordChange) -> None:
    """Change a password, given the current one. It ends the user's browser sessions."""
    change_own_password(get_user(name, current_actor()), body, current_actor())


@api.post("/users/<name>/password-link")
@requires(Permission.MANAGE_USERS)
@answers({201: LinkOut})
def password_link(name: str) -> tuple[LinkOut, int]:
    """Make a one-time link with which the user chooses a password."""
    return LinkOut(link=issue_setup_link(get_user(name, current_actor()), current_actor())), 201


@api.get("/users/<name>/tokens")
@requires(Permission.MANAGE_OWN_ACCOUNT)
def tokens(name: str, query: AfterKey) -> Page[TokenOut]:
    """List a user's tokens."""
    rows = list_tokens(get_user(name, current_actor()), query.after, query.per_page + 1)
    return page_of(rows, query, lambda token: token.id, TokenOut.model_validate)


@api.post("/users/<name>/tokens")
@requires(Permission.MANAGE_OWN_ACCOUNT)
@answers({201: NewTokenOut})
def new_token(name: str, body: TokenIn) -> tuple[NewTokenOut, int]:
    """Make a token. It is shown only in this answer."""
    token, secret, warnings = create_token(get_user(name, current_actor()), body, current_actor())
    return NewTokenOut(**dict(TokenOut.model_validate(token)), token=secret, warnings=warnings), 201


@api.delete("/users/<name>/tokens/<int:token_id>")
@requires(Permission.MANAGE_OWN_ACCOUNT)
def revoke(name: str, token_id: int) -> None:
    """Revoke a token."""
    revoke_token(get_user(name, current_actor()), token_id, current_actor())


@api.get("/audit")
@requires(Permission.READ_AUDIT)
def audit(query: AuditFilter) -> Page[AuditEntryOut]:
    """List who did what, newest first."""
    return page_of(list_entries(query), query, lambda entry: entry.id, AuditEntryOut.model_validate)

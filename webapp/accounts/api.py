from webapp.accounts.tokens import create_token, list_tokens, revoke_token
from webapp.accounts.users import get_user
from webapp.reading.fields import Line, Schema
from webapp.web.api import Api, Out, Time, answers
from webapp.web.paging import AfterKey, Page, page_of
from webapp.web.permissions import Permission, current_actor, requires

api = Api("accounts")


class TokenIn(Schema):
    name: Line


class TokenOut(Out):
    id: int
    name: str
    created_at: Time
    last_used_at: Time | None


class NewTokenOut(TokenOut):
    token: str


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
    token, secret = create_token(get_user(name, current_actor()), body.name, current_actor())
    return NewTokenOut(**dict(TokenOut.model_validate(token)), token=secret), 201


@api.delete("/users/<name>/tokens/<int:token_id>")
@requires(Permission.MANAGE_OWN_ACCOUNT)
def revoke(name: str, token_id: int) -> None:
    """Revoke a token."""
    revoke_token(get_user(name, current_actor()), token_id, current_actor())

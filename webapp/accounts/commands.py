import sys
from datetime import datetime, timedelta

import click

from webapp.accounts.passwords import issue_setup_link
from webapp.accounts.tokens import TokenIn, create_token, list_tokens, revoke_token
from webapp.accounts.users import UserIn, add_user, delete_user, get_user, list_users, save_user
from webapp.core.bootstrap import in_instance
from webapp.core.reading.fields import validate
from webapp.core.storage.database import LARGEST_INTEGER, now
from webapp.core.web.permissions import COMMAND_LINE, Role
from webapp.rundir.events import timestamp

_ROLE = click.Choice([role.value for role in Role])
_password_option = click.option(
    "--password-stdin", is_flag=True, help="Read the password from standard input."
)
_group_option = click.option(
    "--group", "groups", multiple=True, help="A group that environments can name. Can be repeated."
)


@click.group()
def users() -> None:
    """Who may sign in. These work on the instance's folder, with or without a running server."""


@users.command("list")
@in_instance
def show_users() -> None:
    """Show each user with their role and groups."""
    for user in list_users():
        marks = {"disabled": user.disabled, "sso": user.oidc_identity}
        notes = [mark for mark, applies in marks.items() if applies]
        notes += [f"@{each}" for each in user.all_groups]
        click.echo("\t".join([user.name, user.role, *notes]))


@users.command()
@click.argument("name")
@click.option("--role", type=_ROLE, default=Role.VIEWER.value, show_default=True)
@_group_option
@_password_option
@in_instance
def add(name: str, role: str, groups: tuple[str, ...], password_stdin: bool) -> None:
    """Create a user, and print a one-time link with which they choose a password."""
    fields = _fields(password_stdin, role=role, groups=list(groups))
    user, _, warnings = add_user(name, fields, COMMAND_LINE)
    _warn(warnings)
    click.echo(f"Created {name}." if password_stdin else issue_setup_link(user, COMMAND_LINE))


@users.command("set")
@click.argument("name")
@click.option("--role", type=_ROLE)
@click.option("--disable/--enable", "disabled", default=None)
@_group_option
@_password_option
@in_instance
def change(
    name: str,
    role: str | None,
    disabled: bool | None,
    groups: tuple[str, ...],
    password_stdin: bool,
) -> None:
    """Change a user's role, groups or password, or disable them. --group '' leaves no group."""
    named = [each for each in groups if each] if groups else None
    fields = _fields(password_stdin, role=role, disabled=disabled, groups=named)
    user, _, warnings = save_user(get_user(name, COMMAND_LINE).name, fields, COMMAND_LINE)
    _warn(warnings)
    click.echo(f"{name} has the role {user.role}{', and is disabled' if user.disabled else ''}.")


@users.command()
@click.argument("name")
@in_instance
def delete(name: str) -> None:
    """Delete a user with their tokens. Their runs stay."""
    delete_user(get_user(name, COMMAND_LINE), COMMAND_LINE)
    click.echo(f"Deleted {name}.")


@users.command("reset-password")
@click.argument("name")
@in_instance
def reset_password(name: str) -> None:
    """Print a one-time link with which the user chooses a new password."""
    click.echo(issue_setup_link(get_user(name, COMMAND_LINE), COMMAND_LINE))


@click.group()
def tokens() -> None:
    """Users' API tokens."""


@tokens.command("list")
@click.argument("user")
@in_instance
def show_tokens(user: str) -> None:
    """Show each of a user's tokens with its id, limits and last use."""
    for token in list_tokens(get_user(user, COMMAND_LINE)):
        columns = {
            "role": token.role,
            "templates": ",".join(token.templates or []),
            "expires": _time(token.expires_at),
            "last used": _time(token.last_used_at) or "never",
        }
        notes = (f"{label}: {value}" for label, value in columns.items() if value)
        click.echo("\t".join([str(token.id), token.name, *notes]))


@tokens.command()
@click.argument("user")
@click.argument("name")
@click.option("--days", type=click.IntRange(1, 36_500), help="Expire after this many days.")
@click.option("--role", type=_ROLE, help="Act with this role at most.")
@click.option("--template", multiple=True, help="Only launch this template. Can be repeated.")
@in_instance
def create(user: str, name: str, days: int | None, role: str | None, template: list[str]) -> None:
    """Make a token for USER and print it. It cannot be shown again."""
    fields = {"name": name, "role": role, "templates": list(template) or None}
    wanted = validate(TokenIn, fields | {"expires_at": days and now() + timedelta(days=days)})
    _, secret, warnings = create_token(get_user(user, COMMAND_LINE), wanted, COMMAND_LINE)
    _warn(warnings)
    click.echo(secret)


@tokens.command()
@click.argument("user")
@click.argument("token_id", metavar="ID", type=click.IntRange(0, LARGEST_INTEGER))
@in_instance
def revoke(user: str, token_id: int) -> None:
    """Revoke one of a user's tokens."""
    revoke_token(get_user(user, COMMAND_LINE), token_id, COMMAND_LINE)
    click.echo(f"Revoked token {token_id}.")


def _fields(password_stdin: bool, **fields: object) -> UserIn:
    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    return validate(UserIn, fields | {"password": password})


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        click.echo(warning, err=True)


def _time(moment: datetime | None) -> str | None:
    return timestamp(moment) if moment else None


commands = [users, tokens]

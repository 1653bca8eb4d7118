import pytest
from click.testing import CliRunner

from tests.support.client import Client, expect
from tests.support.users import PASSWORD, new_user
from tests.support.visitor import Visitor
from webapp.accounts.commands import tokens, users


@pytest.fixture
def run(office):
    """In this process, which spares the start of Python for each command."""

    def invoke(group, *arguments, code=0, **options):
        result = CliRunner().invoke(group, arguments, env=office.env, **options)
        assert result.exit_code == code, result.output
        return result.output.strip()

    return invoke


def test_a_lost_admin_password_is_recovered_on_the_server(office):
    name = new_user(office, "admin", password="the one that was lost").name

    link = office.cli("users", "reset-password", name, check=True).stdout.strip()

    assert Visitor(office).submit(link, password=PASSWORD).status_code == 303
    assert Visitor(office).sign_in(name).status_code == 303


def test_users_are_managed_by_command(office, run):
    assert "/setup?token=" in run(users, "add", "by-command", "--role", "editor")
    assert "already" in run(users, "add", "by-command", code=1)
    run(users, "set", "by-command", "--password-stdin", input=f"{PASSWORD}\n")
    assert Visitor(office).sign_in("by-command").status_code == 303
    run(users, "set", "by-command", "--disable")
    assert "by-command\teditor\tdisabled" in run(users, "list").splitlines()
    run(users, "delete", "by-command")
    assert "no user named" in run(users, "reset-password", "by-command", code=1)
    assert office.all_of("/audit", target="users/by-command")[0]["user"] == "(command line)"


def test_a_users_groups_are_set_by_command(office, run):
    def groups_after(*arguments):
        run(users, *arguments)
        return office.get("/users/grouped").json()["groups"]

    assert groups_after("add", "grouped", "--group", "ops", "--group", "@devs") == ["devs", "ops"]
    assert groups_after("set", "grouped", "--role", "editor") == ["devs", "ops"]
    assert "grouped\teditor\t@devs\t@ops" in run(users, "list").splitlines()
    assert groups_after("set", "grouped", "--group", "") == []


def test_tokens_are_managed_by_command(office, run):
    name = new_user(office, "editor").name

    client = Client(office.url, run(tokens, "create", name, "ci", "--days=1", "--role=viewer"))

    expect(client.get("/runs"), 200)
    expect(client.get("/credentials"), 403)
    token_id, label, role, expires, _ = run(tokens, "list", name).splitlines()[-1].split("\t")
    assert (label, role, expires[:8]) == ("ci", "role: viewer", "expires:")
    run(tokens, "revoke", name, token_id)
    expect(client.get("/runs"), 401)

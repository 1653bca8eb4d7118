import sqlite3

import pytest

from tests.support.client import expect
from tests.support.users import PASSWORD, new_user


def test_changes_are_listed_newest_first_without_secrets(server):
    admin = new_user(server, "admin")
    user = new_user(admin, "viewer", password=PASSWORD)
    expect(admin.delete(f"/users/{user.name}"), 204)

    entries = server.all_of("/audit", target=f"users/{user.name}", per_page=2)

    assert [(each["user"], each["action"], each["target"]) for each in entries] == [
        (admin.name, "delete", f"users/{user.name}"),
        (admin.name, "create", f"users/{user.name}/tokens/{user.token_id}"),
        (admin.name, "create", f"users/{user.name}"),
        (admin.name, "set_password", f"users/{user.name}"),
    ]
    assert PASSWORD not in str(entries)
    assert user.token not in str(entries)
    assert server.all_of("/audit", user=admin.name, action="delete") == entries[:1]
    assert server.all_of("/audit", user=admin.name, since="2999-01-01") == []
    assert server.all_of("/audit", user=admin.name, until="2001-01-01") == []


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE audit SET user = 'somebody else'",
        "DELETE FROM audit",
        "REPLACE INTO audit SELECT id, time, 'somebody else', action, target, details,"
        " changes, token FROM audit",
    ],
)
def test_the_database_refuses_to_rewrite_the_audit(server, statement):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        server.sql(statement)

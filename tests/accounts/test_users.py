from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import expect
from tests.support.users import PASSWORD, new_user


def stored_hash(server, name):
    return server.sql("SELECT password_hash FROM users WHERE name = ?", name)[0][0]


def test_a_user_can_be_read_edited_and_written_back(server):
    created = expect(server.put("/users/Zoë", json={"role": "editor", "password": PASSWORD}), 201)
    before = stored_hash(server, "Zoë")

    saved = expect(server.put("/users/Zoë", json=created | {"role": "operator"}), 200)

    assert (saved["role"], saved["password"], saved["disabled"]) == ("operator", "********", False)
    assert before.startswith("$argon2id$")
    assert stored_hash(server, "Zoë") == before
    assert saved in server.all_of("/users", per_page=2)


def test_a_field_that_is_left_out_stays(server):
    user = new_user(server, "editor", disabled=True)

    saved = server.save(f"/users/{user.name}")

    assert (saved["role"], saved["disabled"], saved["password"]) == ("editor", True, None)


@pytest.mark.parametrize(
    ("name", "body", "field"),
    [
        ("refused", {"role": "root"}, "role"),
        ("refused", {"password": "short"}, "password"),
        ("refused", {"password": "********"}, "password"),
        ("refused", {"rol": "admin"}, "rol"),
        ("(command line)", {}, "name"),
    ],
)
def test_a_wrong_user_is_refused_and_not_made(server, name, body, field):
    assert list(server.refusal(f"/users/{name}", "PUT", **body)) == [field]
    expect(server.get(f"/users/{name}"), 404)


def test_a_user_reads_only_their_own_account_and_cannot_promote_it(server):
    editor = new_user(server, "editor")

    assert expect(editor.get(f"/users/{editor.name}"), 200)["role"] == "editor"
    expect(editor.put(f"/users/{editor.name}", json={"role": "admin"}), 403)
    expect(editor.get("/users/admin"), 403)
    expect(editor.get("/users/nobody-at-all"), 403)
    expect(editor.post("/users/admin/tokens", json={"name": "mine now"}), 403)


def test_demoting_disabling_and_deleting_take_effect_at_once(server):
    user = new_user(server, "editor")
    expect(user.get("/credentials"), 200)

    server.save(f"/users/{user.name}", role="viewer")
    expect(user.get("/credentials"), 403)
    server.save(f"/users/{user.name}", disabled=True)
    expect(user.get("/runs"), 401)
    server.save(f"/users/{user.name}", disabled=False)
    expect(user.get("/runs"), 200)
    expect(server.delete(f"/users/{user.name}"), 204)
    expect(user.get("/runs"), 401)


def test_the_last_admin_stays(new_server):
    server = new_server(max_runs=0).up()
    new_user(server, "admin", disabled=True)

    assert "last admin" in expect(server.delete("/users/admin"), 409)["detail"]
    expect(server.put("/users/admin", json={"disabled": True}), 409)
    expect(server.put("/users/admin", json={"role": "editor", "password": PASSWORD}), 409)
    assert expect(server.get("/users/admin"), 200)["password"] is None

    second = new_user(server, "admin")
    with ThreadPoolExecutor() as pool:
        answers = pool.map(
            lambda client, name: client.put(f"/users/{name}", json={"role": "viewer"}).status_code,
            [server, second],
            ["admin", second.name],
        )
    assert sorted(answers) == [200, 409]

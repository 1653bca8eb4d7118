import pytest

from tests.support.client import expect
from tests.support.users import PASSWORD, new_token, new_user


def test_a_token_is_shown_once_and_notes_its_last_use(server):
    user = new_user(server, "viewer")
    path = f"/users/{user.name}/tokens"
    assert server.all_of(path)[0]["last_used_at"] is None

    (listed,) = user.all_of(path)

    assert listed["last_used_at"]
    assert user.token not in str(listed) + str(server.sql("SELECT * FROM tokens, audit LIMIT 9999"))
    expect(user.delete(f"{path}/{user.token_id}"), 204)
    expect(user.get("/runs"), 401)


def test_a_token_stops_at_its_expiry_and_cannot_make_one_that_outlives_it(server):
    user = new_user(server, "viewer")
    brief = new_token(server, user.name, expires_at="2999-01-01T00:00:00Z")
    path = f"/users/{user.name}/tokens"

    expect(brief.post(path, json={"name": "for ever"}), 403)
    expect(brief.post(path, json={"name": "later", "expires_at": "2999-01-02T00:00:00Z"}), 403)
    expect(brief.post(path, json={"name": "sooner", "expires_at": "2998-01-01T00:00:00Z"}), 201)
    server.sql("UPDATE tokens SET expires_at = '2001-01-01 00:00:00' WHERE id = ?", brief.token_id)
    expect(brief.get("/runs"), 401)


@pytest.mark.parametrize(
    ("limits", "field"),
    [
        ({"role": "admin"}, "role"),
        ({"role": "editor", "templates": ["deploy"]}, "role"),
        ({"templates": []}, "templates"),
        ({"expires_at": "2001-01-01T00:00:00Z"}, "expires_at"),
    ],
)
def test_wrong_limits_are_refused(server, limits, field):
    editor = new_user(server, "editor")

    assert list(editor.refusal(f"/users/{editor.name}/tokens", name="ci", **limits)) == [field]


@pytest.mark.parametrize("limits", [{"role": "editor"}, {"templates": ["deploy"]}])
def test_a_limited_token_cannot_reach_its_users_account(server, limits):
    limited = new_token(server, "admin", **limits)

    expect(limited.get("/runs"), 200)
    expect(limited.post("/users/admin/tokens", json={"name": "stronger"}), 403)
    expect(limited.delete("/users/admin/tokens/1"), 403)
    expect(limited.put("/users/admin", json={"password": PASSWORD}), 403)

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import expect
from tests.support.users import PASSWORD, new_user
from tests.support.visitor import Visitor


@pytest.fixture(scope="module")
def name(office):
    return new_user(office, "viewer", password=PASSWORD).name


def signed_in(office, name):
    visitor = Visitor(office)
    assert visitor.sign_in(name).status_code == 303
    return visitor


def refusal(response):
    return response.status_code, re.search(r'role="alert">([^<]+)', response.text)[1]


@pytest.mark.slow
def test_every_wrong_sign_in_gets_the_same_answer(office, name):
    disabled = new_user(office, "viewer", password=PASSWORD, disabled=True).name
    visitor = Visitor(office, "192.0.2.1")

    answers = {
        refusal(visitor.sign_in(name, "not the password")),
        refusal(visitor.sign_in("my password, in the wrong field")),
        refusal(visitor.sign_in(disabled)),
        refusal(visitor.sign_in("admin", "")),
    }

    assert answers == {(401, "The user name or the password is wrong.")}
    failures = office.all_of("/audit", action="sign_in_failed")[:4]
    assert [each["user"] for each in failures] == ["admin", disabled, "(unknown)", name]
    assert failures[0]["details"] == {"address": "192.0.2.1"}
    assert "wrong field" not in str(office.sql("SELECT * FROM audit, sign_in_attempts"))


@pytest.mark.slow
def test_guesses_are_throttled_even_when_sent_together(office, name):
    def guess(address):
        return Visitor(office, address).sign_in(name, "a guess").status_code

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(guess, [f"2001:db8::{number}" for number in range(1, 9)]))

    assert sorted(answers) == [401] * 5 + [429] * 3
    right = Visitor(office, "2001:db8::99").sign_in(name)
    assert right.status_code == 429
    assert 0 < int(right.headers["Retry-After"]) <= 60
    assert Visitor(office, "192.0.2.2").sign_in(name).status_code == 303
    office.sql("UPDATE sign_in_attempts SET time = datetime(time, '-61 seconds')")
    assert Visitor(office, "2001:db8::99").sign_in(name).status_code == 303


def test_one_address_cannot_try_a_password_on_many_names(office):
    for number in range(49):
        statement = "INSERT INTO sign_in_attempts VALUES (NULL, datetime(), ?, '192.0.2.3')"
        office.sql(statement, str(number))
    visitor = Visitor(office, "192.0.2.3")

    assert [visitor.sign_in(each).status_code for each in ("one", "another")] == [401, 429]


def test_the_cookie_is_guarded(office):
    plain = Visitor(office).get("/login").headers["Set-Cookie"]
    https = Visitor(office).get("/login", headers={"X-Forwarded-Proto": "https"})

    assert {"HttpOnly", "SameSite=Lax"} <= set(plain.split("; "))
    assert "Secure" not in plain.split("; ")
    assert "Secure" in https.headers["Set-Cookie"].split("; ")


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ("/runs?q=a%20b", "/runs?q=a%20b"),
        *((each, "/") for each in ("//example.com", "/\\example.com", "/\t/example.com")),
        ("https://example.com", "/"),
    ],
)
def test_a_sign_in_leads_only_to_this_site(office, name, wanted, given):
    assert Visitor(office).sign_in(name, next=wanted).headers["Location"] == given


def test_signing_out_ends_the_session_on_the_server(office, name):
    visitor, copy = signed_in(office, name), Visitor(office)
    copy.cookies = visitor.cookies
    assert copy.is_signed_in

    visitor.submit("/logout")

    assert not copy.is_signed_in


def test_changing_a_password_needs_the_old_one_and_ends_the_other_sessions(office):
    user = new_user(office, "viewer", password=PASSWORD)
    here, elsewhere = signed_in(office, user.name), signed_in(office, user.name)
    change = {"current_password": PASSWORD, "password": " another one "}

    assert here.submit("/account", **change | {"current_password": "wrong"}).status_code == 422
    assert elsewhere.is_signed_in
    assert here.submit("/account", **change).status_code == 303
    assert (here.is_signed_in, elsewhere.is_signed_in) == (True, False)

    back = {"current_password": " another one ", "password": PASSWORD}
    expect(user.post(f"/users/{user.name}/password", json=back), 204)
    assert not here.is_signed_in


def test_enabling_a_user_again_does_not_bring_back_their_sessions(office):
    name = new_user(office, "viewer", password=PASSWORD).name
    visitor = signed_in(office, name)

    office.save(f"/users/{name}", disabled=True)
    office.save(f"/users/{name}", disabled=False)

    assert not visitor.is_signed_in


def test_a_password_link_works_once_and_not_for_ever(office):
    name = new_user(office, "viewer").name

    def link():
        return expect(office.post(f"/users/{name}/password-link"), 201)["link"]

    visitor, expired = Visitor(office), link()
    office.sql("UPDATE users SET setup_expires_at = '2001-01-01 00:00:00' WHERE name = ?", name)
    assert visitor.get(expired).status_code == 404
    fresh = link()
    assert visitor.submit(fresh, password="short").status_code == 422
    assert visitor.submit(fresh, password=PASSWORD).status_code == 303
    assert visitor.is_signed_in
    assert Visitor(office).submit(fresh, password="once more, please").status_code == 404

import uuid
from urllib.parse import quote

import httpx
import pytest

from tests.support.client import expect
from tests.support.machine import free_port
from tests.support.users import PASSWORD, new_token, new_user
from tests.support.visitor import Visitor
from webapp.accounts.sso_rules import check_sso_settings
from webapp.app import create_app
from webapp.core.instance import StartupError
from webapp.core.settings import Settings


@pytest.fixture
def person(office, provider):
    return Person(office, provider)


class Person:
    def __init__(self, office, provider):
        self.office, self.provider = office, provider
        self.subject, self.name = uuid.uuid4().hex, f"sso-{uuid.uuid4().hex[:8]}"

    def leave_provider(self, groups, action="allow", **claims):
        """Return a visitor, and the callback address to which the provider sends them."""
        visitor = Visitor(self.office)
        claims = {"preferred_username": self.name, "groups": groups} | claims
        visitor.put(f"{self.provider}/users/{self.subject}", json=claims).raise_for_status()
        asked = visitor.get("/login/oidc?next=/hosts").headers["Location"]
        assert httpx.URL(asked).params["code_challenge_method"] == "S256"
        answer = visitor.post(asked, data={"sub": self.subject, "action": action})
        assert answer.is_redirect, answer.text[:2000]
        return visitor, answer.headers["Location"]

    def sign_in(self, groups, **claims):
        visitor, callback = self.leave_provider(groups, **claims)
        return visitor, visitor.get(callback, follow_redirects=True)

    def user(self):
        return expect(self.office.get(f"/users/{self.name}"), 200)


def test_the_first_sign_in_makes_a_user_with_the_best_role_of_their_groups(office, person):
    assert "/login/oidc?next=/hosts" in Visitor(office).get("/login?next=/hosts").text

    visitor, page = person.sign_in(["devs", "ops", "choir"])

    assert (page.url.path, visitor.is_signed_in) == ("/hosts", True)
    assert person.user().items() >= {"role": "editor", "sso": True, "password": None}.items()
    assert office.all_of("/audit", user=person.name)[0]["details"]["sso"] is True


def test_the_role_follows_the_groups_and_losing_them_ends_all_access(office, person):
    first, _ = person.sign_in(["ops"])
    token = new_token(office, person.name)

    person.sign_in("devs", preferred_username="renamed")
    assert person.user()["role"] == "operator"

    last, page = person.sign_in([])
    assert "None of your groups" in page.text
    assert (first.is_signed_in, last.is_signed_in) == (False, False)
    expect(token.get("/runs"), 401)


@pytest.mark.slow
def test_groups_give_membership_for_as_long_as_the_provider_sends_them(new_server, provider):
    office = new_server(
        env={"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"},
        oidc_issuer=provider,
        oidc_client_id="playdeck",
        oidc_client_secret="the client's secret",
        oidc_default_role="viewer",
    ).up()
    office.save("/environments/prod", members={"@ops": "editor"})
    office.save("/environments/lab", members={"@lab": "viewer"})
    person = Person(office, provider)

    visitor, _ = person.sign_in(["/ops", "choir"])
    office.save(f"/users/{person.name}", groups=[*person.user()["groups"], "lab"])
    token = new_token(office, person.name)
    assert person.user()["sso_groups"] == ["/ops", "choir"]
    assert "choir" in visitor.get("/account").text
    assert "Your role here is editor" in visitor.get("/environments/prod/about").text

    person.sign_in(["choir"])
    assert person.user()["groups"] == ["choir", "lab"]
    assert visitor.get("/environments/prod/about").status_code == 404
    assert [each["name"] for each in token.all_of("/environments")] == ["lab"]


def test_an_identity_cannot_take_over_another_account(office, provider, person):
    local = new_user(office, "viewer", password=PASSWORD).name
    person.sign_in(["devs"])

    for taken in ("admin", local, person.name):
        before = expect(office.get(f"/users/{taken}"), 200)
        visitor, page = Person(office, provider).sign_in(["ops"], preferred_username=taken)
        assert "belongs to another user" in page.text
        assert not visitor.is_signed_in
        assert expect(office.get(f"/users/{taken}"), 200) == before


def test_a_name_that_the_audit_reserves_is_refused(person):
    visitor, page = person.sign_in(["ops"], preferred_username="(command line)")

    assert "cannot be used here" in page.text
    assert not visitor.is_signed_in


def test_such_a_user_gets_no_password_and_can_be_disabled(office, person):
    person.sign_in(["ops"])

    expect(office.put(f"/users/{person.name}", json={"password": PASSWORD}), 409)
    expect(office.post(f"/users/{person.name}/password-link"), 409)
    office.save(f"/users/{person.name}", **person.user() | {"disabled": True})
    visitor, page = person.sign_in(["ops"])
    assert "is disabled" in page.text
    assert not visitor.is_signed_in


def test_a_callback_works_only_in_the_browser_that_asked_for_it(office, person):
    _, callback = person.leave_provider(["ops"])
    other = Visitor(office)

    for address in (callback, "/login/oidc/callback"):
        assert "could not be verified" in other.get(address, follow_redirects=True).text
    assert not other.is_signed_in


def test_a_refusal_at_the_provider_is_explained(person):
    _, page = person.sign_in(["ops"], action="deny")

    assert "did not let you in" in page.text


def test_a_provider_that_is_down_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    issuer = f"http://127.0.0.1:{free_port()}"
    config = Settings(
        instance=tmp_path, oidc_issuer=issuer, oidc_client_id="x", oidc_default_role="viewer"
    )
    app = create_app(config)

    page = app.test_client().get("/login/oidc", follow_redirects=True)

    assert "did not answer" in page.text
    with app.app_context():
        app.extensions["sqlalchemy"].engine.dispose()


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"oidc_issuer": "sso.example.com"}, "ISSUER"),
        ({"oidc_client_id": None}, "CLIENT_ID"),
        ({"oidc_scopes": "email"}, "SCOPES"),
        ({"oidc_roles": "ops"}, "ROLES"),
        ({"oidc_roles": "ops=boss"}, "boss"),
        ({"oidc_roles": ""}, "Nobody"),
        ({"oidc_default_role": "guest"}, "DEFAULT_ROLE"),
    ],
)
def test_wrong_settings_stop_the_start(wrong, named):
    right = {"oidc_issuer": "https://example.com", "oidc_client_id": "x", "oidc_roles": "a=admin"}

    with pytest.raises(StartupError, match=named):
        check_sso_settings(Settings(**right | wrong))


def test_keycloaks_paths_match_and_a_refusal_tells_the_admin_which_groups_arrived(office, person):
    _, page = person.sign_in(["/eu/ops", "/choir"])

    assert "None of your groups" in page.text
    failures = [each["details"] for each in office.all_of("/audit", action="sign_in_failed")]
    (mine,) = [each for each in failures if each.get("name_given") == person.name]
    assert (mine["groups"], "groups" in mine["claims"]) == (["/eu/ops", "/choir"], True)
    assert "/eu/ops, /choir" in office.get(f"{office.url}/audit?action=sign_in_failed").text
    person.sign_in(["/ops"])
    assert person.user()["role"] == "editor"


def test_too_many_groups_for_entra_to_send_cost_no_token_and_no_role(office, person):
    person.sign_in(["ops"])
    token = new_token(office, person.name)

    visitor, page = person.sign_in(None, _claim_names={"groups": "src1"})

    assert "too many groups" in page.text and not visitor.is_signed_in
    assert person.user()["role"] == "editor"
    expect(token.get("/runs"), 200)


@pytest.mark.parametrize("name", ["o'brien@example.com", "ana_example.com#EXT#@example.org"])
def test_names_as_providers_send_them_can_be_used(office, person, name):
    visitor, _ = person.sign_in(["ops"], preferred_username=name)

    assert visitor.is_signed_in
    assert office.save(f"/users/{quote(name)}", disabled=True)["name"] == name
    assert office.get(f"{office.url}/users/{quote(name)}/edit").status_code == 200

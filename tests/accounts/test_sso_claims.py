"""Claims in shapes that other providers send, given as if they had been verified."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from tests.support.client import expect
from tests.support.in_process import InProcess
from webapp.accounts.models import User
from webapp.accounts.sso import sign_in_with
from webapp.core.instance import StartupError
from webapp.core.problems import Conflict, Forbidden


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    made = InProcess(
        tmp_path_factory.mktemp("claims"),
        oidc_issuer="https://sso.example.com",
        oidc_client_id="playdeck",
        oidc_groups_claim="realm_access.roles",
        oidc_roles="cn=ops=editor",
        oidc_default_role="viewer",
    )
    yield made
    made.stop()


def sign_in(client, **claims):
    with client.app.test_request_context():
        sign_in_with(claims)


@pytest.mark.parametrize(
    ("subject", "claims", "role"),
    [
        ("nested", {"realm_access": {"roles": ["cn=ops"]}}, "editor"),
        ("dotted", {"realm_access.roles": "cn=ops"}, "editor"),
        ("longer", {"realm_access": {"roles": "cn=ops-trainees"}}, "viewer"),
        ("odd", {"realm_access": {"roles": [{"cn=ops": 1}]}}, "viewer"),
        ("missing", {"realm_access": None}, "viewer"),
    ],
)
def test_groups_are_found_by_path_or_else_the_default_role_applies(client, subject, claims, role):
    sign_in(client, sub=subject, **claims)

    assert expect(client.get(f"/users/{subject}"), 200)["role"] == role


def test_the_email_stands_in_for_a_name_but_never_for_an_identity(client):
    sign_in(client, sub="first", email="shared@example.com")

    with pytest.raises(Conflict, match="belongs to another user"):
        sign_in(client, sub="second", email="shared@example.com")


GOOGLE = "https://accounts.google.com"
VERIFIED = {"email": "ana@example.com", "email_verified": True}


@pytest.mark.parametrize(
    ("issuer", "admitted", "refused"),
    [
        (GOOGLE, [{"hd": "Example.com"}], [VERIFIED, {"hd": "example.net"}, {}]),
        (
            "https://sso.example.com",
            [VERIFIED],
            [VERIFIED | {"email_verified": False}, VERIFIED | {"email": "a@not-example.com"}],
        ),
        (
            "https://entra.example.com",
            [{"email": "ana@example.com", "xms_edov": True}],
            [{"email": "ana@example.com"}, {"email": "ana@example.com", "xms_edov": False}],
        ),
    ],
)
def test_only_the_listed_domains_get_the_default_role(tmp_path, issuer, admitted, refused):
    settings = {"oidc_issuer": issuer, "oidc_client_id": "a", "oidc_default_role": "viewer"}
    own = InProcess(tmp_path, oidc_domains="example.org, example.com", **settings)

    for claims in refused:
        with pytest.raises(Forbidden, match="domain"):
            sign_in(own, sub="outsider", preferred_username="outsider", **claims)
    for claims in admitted:
        sign_in(own, sub="insider", preferred_username="insider", **claims)

    assert [each["name"] for each in own.all_of("/users")] == ["admin", "insider"]
    own.stop()


def test_a_default_role_for_every_google_account_is_refused(tmp_path):
    settings = {"oidc_issuer": GOOGLE, "oidc_client_id": "a", "oidc_default_role": "viewer"}

    with pytest.raises(StartupError, match="every Google account"):
        InProcess(tmp_path, **settings)


def test_tokens_stop_after_30_days_without_a_sign_in_and_go_on_after_one(client):
    sign_in(client, sub="away", preferred_username="away")
    token = expect(client.post("/users/away/tokens", json={"name": "ci"}), 201)["token"]

    def answer_after(days):
        with client.inside() as session:
            user = session.scalar(sa.select(User).filter_by(name="away"))
            user.signed_in_at -= timedelta(days=days)
        return client.get("/runs", headers={"Authorization": f"Bearer {token}"})

    expect(answer_after(29), 200)
    assert "has not signed in for 30 days" in expect(answer_after(1), 401)["detail"]
    sign_in(client, sub="away", preferred_username="away")
    expect(answer_after(0), 200)

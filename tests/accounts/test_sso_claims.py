"""Claims in shapes that other providers send, given as if they had been verified."""

import pytest

from tests.support.client import expect
from tests.support.in_process import InProcess
from webapp.accounts.sso import sign_in_with
from webapp.core.problems import Conflict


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

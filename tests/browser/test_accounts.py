import uuid

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, follow_folded
from tests.support.client import Client
from tests.support.users import PASSWORD


@pytest.mark.slow
def test_an_admin_invites_a_colleague_who_makes_a_token_and_is_later_disabled(
    server, page, new_visit
):
    name = f"a-{uuid.uuid4().hex[:8]}"
    follow_folded(page, "Users")
    page.get_by_role("link", name="New user").click()
    page.get_by_label("Name").fill(name)
    page.get_by_label("Role").select_option("operator")
    page.get_by_role("button", name="Create").click()

    theirs = new_visit(server.url).page
    theirs.goto(page.locator(".copyable pre").inner_text())
    theirs.get_by_label("Password").fill(PASSWORD)
    theirs.get_by_role("button", name="Save and sign in").click()
    theirs.get_by_role("link", name=name).click()
    expect(theirs.get_by_role("link", name="Users")).to_have_count(0)

    theirs.get_by_label("Current password").fill("not it")
    theirs.get_by_label("New password").fill("a better password")
    theirs.get_by_role("button", name="Change password").click()
    expect(theirs.get_by_text("This is not the current password.")).to_be_visible()
    theirs.get_by_label("Current password").fill(PASSWORD)
    theirs.get_by_role("button", name="Change password").click()
    expect(theirs.get_by_text("Changed your password")).to_be_visible()

    theirs.get_by_role("link", name="New token").click()
    theirs.get_by_label("Name", exact=True).fill("<b>ci</b>")
    theirs.get_by_label("Role").select_option("viewer")
    theirs.get_by_role("button", name="Create").click()
    token = Client(server.url, theirs.locator("#token pre").inner_text())
    assert [token.get(path).status_code for path in ("/runs", "/templates")] == [200, 403]
    theirs.get_by_role("link", name="Done").click()
    expect(theirs.get_by_role("row", name="<b>ci</b>")).to_contain_text("the viewer role")
    check_accessibility(theirs)

    page.goto(f"/users/{name}/edit")
    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("Revoked the token.")).to_be_visible()
    assert token.get("/runs").status_code == 401
    page.get_by_label("Disabled").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("row", name=name)).to_contain_text("disabled")
    theirs.reload()
    expect(theirs.get_by_role("heading", name="Sign in")).to_be_visible()

    follow_folded(page, "Audit log")
    page.get_by_label("User").fill(name)
    page.get_by_label("Action").select_option("set_password")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    check_accessibility(page)


@pytest.mark.slow
def test_single_sign_on_leads_back_to_the_page_that_was_asked_for(new_server, new_visit, provider):
    settings = {"oidc_issuer": provider, "oidc_client_id": "playdeck", "oidc_client_secret": "s"}
    server = new_server(env={"no_proxy": "127.0.0.1"}, oidc_roles="ops=editor", **settings).up()
    claims = {"preferred_username": "o'brien@example.com", "groups": ["/ops"]}
    httpx.put(f"{provider}/users/in-a-browser", json=claims, trust_env=False).raise_for_status()
    visit = new_visit(server.url)
    page = visit.page
    # The mock provider's own page names a style sheet on the internet.
    page.route("https://**", lambda route: route.abort())
    visit.tolerate(provider, "https://")

    page.goto("credentials")
    page.get_by_role("link", name="single sign-on").click()
    page.locator("input[name=sub]").fill("in-a-browser")
    page.get_by_role("button", name="Authorize").click()

    page.wait_for_url(f"{server.url}/credentials")
    expect(page.get_by_role("link", name="o'brien@example.com")).to_be_visible()

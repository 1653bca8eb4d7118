"""A new server behind the nginx site in deploy/, under a sub-path."""

import re
import ssl

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import PASSWORD, check_accessibility, field, press
from tests.support.client import parse_events
from tests.support.nginx import Nginx
from tests.support.server import Server
from tests.support.waiting import PATIENCE


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    nginx = Nginx(tmp_path_factory.mktemp("nginx"), "/ops/playdeck")
    server = Server(tmp_path_factory.mktemp("proxied"), url=nginx.url, trusted_proxies=1)
    try:
        yield nginx.start(server.port), server.up()
    finally:
        nginx.stop()
        server.destroy()


@pytest.mark.slow
def test_from_the_first_start_to_a_run_that_outlives_a_restart(site, new_visit, gate):
    nginx, server = site
    visit = new_visit(nginx.url, ignore_https_errors=True)
    page = visit.page
    page.goto(re.search(r"password at (\S+)", server.log_text())[1])
    check_accessibility(page)
    field(page, "Password").fill(PASSWORD)
    press(page, "Save and sign in")
    expect(page.get_by_role("heading", name="Welcome to playdeck")).to_be_visible()
    check_accessibility(page)

    press(page, "Ping this server")
    expect(page.locator("#status")).to_have_text("successful")
    page.get_by_role("link", name="localhost").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("pong")

    before, after = ({"debug": {"msg": word}} for word in ("before", "after"))
    run = server.start(hosts="localhost", tasks=[before, gate.task, after])
    page.goto(f"runs/{run['id']}#log")
    expect(page.locator(".log")).to_contain_text("Wait at the gate")
    visit.tolerate("status of 502", "ERR_INCOMPLETE_CHUNKED_ENCODING")
    server.down()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    gate.open()
    server.up()

    expect(page.locator("#status")).to_have_text("successful")
    expect(page.get_by_text("Reconnecting")).to_be_hidden()
    page.wait_for_selector("[data-drawn=all]")
    assert page.locator(".line").all_text_contents() == run.log().splitlines()

    press(page, "Sign out")
    page.wait_for_url(f"{nginx.url}/login")
    check_accessibility(page)


def test_the_site_as_it_is_passes_a_large_request_and_a_live_stream(server, tmp_path, gate):
    nginx = Nginx(tmp_path)
    request = {"hosts": "localhost", "tasks": [gate.task], "extra_vars": {"a": "x" * 2_000_000}}
    try:
        nginx.start(server.port)
        trust = ssl.create_default_context(cafile=nginx.certificate)
        with httpx.stream(
            "POST",
            f"{nginx.url}/api/v1/runs?follow=events",
            json=request,
            headers={"Authorization": f"Bearer {server.token}"},
            verify=trust,
            trust_env=False,
            timeout=PATIENCE,
        ) as response:
            events = parse_events(response.raise_for_status().iter_lines())
            assert next(each for each in events if each["type"] == "task")
            run_id = response.headers["Location"].rpartition("/")[2]
            assert server.get(f"/runs/{run_id}").json()["finished_at"] is None
            gate.open()
            assert list(events)[-1]["status"] == "successful"
    finally:
        nginx.stop()

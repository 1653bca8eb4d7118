"""Every route in the URL map, against what each role is promised."""

import re
from html.parser import HTMLParser
from urllib.parse import urljoin

import httpx
import pytest

from tests.support.client import Client
from tests.support.users import PASSWORD, new_token, new_user
from tests.support.visitor import Visitor
from webapp.app import create_app
from webapp.core.settings import Settings
from webapp.core.storage.database import db

ROLES = ["viewer", "operator", "editor", "admin"]

# Written apart from the product's own table, so that a wrong declaration shows. The first match
# counts, a page is held to the same as the API, and whatever is not listed needs an editor.
LEAST_ROLE = {
    r"\w+ /(login.*|setup|healthz|docs|openapi\.json)": "anyone",
    r"POST /templates/x/webhook|GET /config/schema": "anyone",
    r"\w+ /(account.*|logout)": "viewer",
    r"\w+ /(users.*|audit)": "admin",
    r"GET /environments(/x(/about)?)?": "viewer",
    r"\w+ /environments.*": "admin",
    r"(POST|DELETE) /known-hosts/.*": "admin",  # With no environment, it is for all of them.
    r"GET /runs/(new(/launch-summary)?|\d+/save-as-template)": "editor",
    r"GET /(|runs.*|hosts.*|host-counts|changes|trends|metrics|nodes|queues)": "viewer",
    r"POST /runs(/preview.*|/\d+/(cancel|pause|resume|answer|rerun|apply))?": "operator",
    r"GET /templates(/x(/survey|/choices)?)?": "operator",
    r"\w+ /templates/x/(launch|launch/choices|launch-summary)": "operator",
}
FOR_A_TEMPLATE_TOKEN = (
    r"GET /api/v1/runs(/\d+.*)?"
    r"|POST /api/v1/runs(/preview.*|/\d+/(cancel|pause|resume|answer|rerun|apply))?"
    r"|GET /api/v1/templates/x/(survey|choices)"
)
# These check whose account it is once the body is read. Every other write gets a wrong body.
BODIES = {
    "/api/v1/users/x/tokens": {"name": "x"},
    "/api/v1/users/x/password": {"current_password": PASSWORD, "password": PASSWORD},
}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    made = create_app(Settings(instance=tmp_path_factory.mktemp("url-map")))
    yield made
    with made.app_context():
        db.engine.dispose()


@pytest.fixture(scope="module")
def routes(app):
    """Each method and path, naming things that do not exist."""
    return [
        (method, re.sub(r"<[^>]+>", "x", re.sub(r"<int:\w+>", "999999999", rule.rule)))
        for rule in app.url_map.iter_rules()
        if rule.endpoint != "static"
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"})
    ]


def least_role(method, path):
    asked = f"{method} {path.removeprefix('/api/v1')}"
    return next((role for rule, role in LEAST_ROLE.items() if re.fullmatch(rule, asked)), "editor")


def guarded(routes):
    return [route for route in routes if least_role(*route) != "anyone"]


def statuses(client, server, routes):
    def ask(method, path):
        body = None if method == "GET" else BODIES.get(path, {"no_such_field": 1})
        return client.request(method, server.url + path, json=body).status_code

    return {route: ask(*route) for route in routes}


def test_every_route_declares_a_permission(app):
    views = app.view_functions

    assert [name for name in views if not hasattr(views[name], "permission")] == ["static"]


def test_a_route_that_declares_none_is_refused_even_to_an_admin(app, monkeypatch):
    token = app.config["PLAYDECK"].paths.admin_token.read_text().strip()
    monkeypatch.setitem(app.view_functions, "history_api.index", lambda: "forgotten")

    answer = app.test_client().get("/api/v1/runs", headers={"Authorization": f"Bearer {token}"})

    assert answer.status_code == 403


@pytest.mark.parametrize("token", [None, "pd_wrong"])
def test_no_route_answers_without_a_valid_token(office, routes, token):
    answers = statuses(Client(office.url, token), office, guarded(routes))

    for_programs = ("/api/", "/metrics")
    assert answers == {r: 401 if r[1].startswith(for_programs) else 302 for r in guarded(routes)}


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("by_limit", [False, True], ids=["a user", "an admin's limited token"])
def test_each_role_is_let_in_exactly_where_it_is_promised(office, routes, role, by_limit):
    client = new_token(office, "admin", role=role) if by_limit else new_user(office, role)

    def is_allowed(method, path):
        is_account = re.fullmatch(r"/(account.*|logout)", path)
        if is_account and by_limit and role != "admin":
            return False
        return ROLES.index(role) >= ROLES.index(least_role(method, path))

    answers = statuses(client, office, guarded(routes))

    refused = {route for route, status in answers.items() if status == 403}
    assert refused == {route for route in answers if not is_allowed(*route)}
    assert {r: status for r, status in answers.items() if status == 401 or status >= 500} == {}


def test_a_template_token_is_let_in_only_to_launch_and_follow_runs(office, routes):
    answers = statuses(new_token(office, "admin", templates=["x"]), office, guarded(routes))

    let_in = {route for route, status in answers.items() if status != 403}
    assert let_in == {r for r in answers if re.fullmatch(FOR_A_TEMPLATE_TOKEN, " ".join(r))}


def test_no_route_takes_a_write_from_a_cookie_without_its_csrf_token(office, routes):
    visitor = Visitor(office)
    visitor.sign_in(new_user(office, "admin", password=PASSWORD).name)
    writes = [r for r in routes if r[0] != "GET" and not r[1].endswith("/webhook")]

    assert statuses(visitor, office, writes) == dict.fromkeys(writes, 403)


class Offers(HTMLParser):
    """What a page's links and forms lead to."""

    def __init__(self, page):
        super().__init__()
        self.address, self.found = str(page.url), []
        self.feed(page.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("a", "form") and given.get("method") != "dialog":
            target = urljoin(self.address, given.get("href") or given.get("action") or "")
            self.found.append((given.get("method", "get").upper(), httpx.URL(target)))


@pytest.fixture(scope="module")
def runs(office):
    """Other people's runs, each in a state that brings its own buttons."""
    ping = {"module": "ping", "hosts": "localhost"}
    office.save("/credentials/shown", username="deploy")
    office.save("/inventories/shown", inventory=["web1"])
    office.save("/templates/shown", run=ping, approval=True)
    office.save("/schedules/shown", template="shown", cron="0 0 1 1 *")
    made = [office.start(**ping), office.start(template="shown"), office.start(**ping)]
    made[-1].post("cancel")
    return made


@pytest.mark.parametrize("role", ROLES)
def test_pages_offer_only_what_the_role_may_do(office, app, runs, role):
    user, matcher = new_user(office, role), app.url_map.bind("")
    waiting = [f"{office.url}{path}" for path in ("/", *(run.path for run in runs))]
    offered, seen = set(), set()

    while waiting:
        page = user.get(waiting.pop(), follow_redirects=True)
        assert page.status_code == 200, page.url
        for method, target in Offers(page).found if "html" in page.headers["Content-Type"] else []:
            if not str(target).startswith(office.url):
                continue
            rule, _ = matcher.match(target.path, method, return_rule=True)
            path = re.sub(r"<[^>]+>", "x", re.sub(r"<int:\w+>", "1", rule.rule))
            offered.add((method, path))
            if method == "GET" and rule.endpoint not in seen and "/api/" not in path:
                seen.add(rule.endpoint)
                waiting.append(target)

    allowed = ["anyone", *ROLES[: ROLES.index(role) + 1]]
    assert {route for route in offered if least_role(*route) not in allowed} == set()
    assert role in {least_role(*route) for route in offered}
    assert (("POST", "/runs/1/cancel") in offered) == ("operator" in allowed)

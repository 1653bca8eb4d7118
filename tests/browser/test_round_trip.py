"""Whatever the API takes comes back unchanged through its form."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.support.bodies import (
    ANSWERS,
    PIPELINES,
    THINGS,
    merged,
    moments,
    question_of,
    run_requests,
    some,
)
from tests.support.browser import Visit
from tests.support.buttons import DO_NOTHING
from tests.support.client import expect
from tests.support.light_server import LightServer
from webapp.accounts.environments.store import environments
from webapp.app import create_app
from webapp.automation.notifications.store import notifications
from webapp.automation.schedules.store import schedules
from webapp.automation.templates.launch_fields import RUN_FIELDS
from webapp.automation.templates.store import templates
from webapp.core.settings import Settings
from webapp.core.storage.database import db
from webapp.core.storage.sight import context_seeing
from webapp.resources.credentials.store import credentials
from webapp.resources.inventories.store import inventories
from webapp.resources.projects.store import projects

STORES = [environments, credentials, projects, inventories, templates, schedules, notifications]
SETS = ("ask", "on", "templates")
DEFAULTS = {"text": "a", "textarea": "a\nb", "secret": "a-default", "integer": 1, "number": 0.5}
DEFAULTS |= {"boolean": True, "choice": 80, "choices": [80]}
# Shrinking a failure through a server would take longer than a test may.
MANY = settings(
    max_examples=100,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)

# The browser parses and encodes the form, but spares itself the drawing of each page.
SUBMIT_UNTOUCHED = """async (address) => {
  const read = async (answer) => new DOMParser().parseFromString(await answer.text(), "text/html");
  const script = document.querySelector("script[src$='/page.js']").src;
  const { showChosenParts } = await import(new URL("forms.js", script));
  const form = (await read(await fetch(address))).getElementById("form");
  showChosenParts(form);
  if (!form.checkValidity()) return { errors: form.querySelector(":invalid").outerHTML };
  const sending = { method: "POST", body: new FormData(form), headers: { "HX-Request": "true" } };
  const answer = await fetch(form.getAttribute("action") ?? address, sending);
  const errors = [...(await read(answer)).querySelectorAll("[data-errors] p, #problem")];
  return { next: answer.headers.get("HX-Redirect"), errors: errors.map((p) => p.textContent) };
}"""


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """A server that starts no run."""
    server = LightServer(tmp_path_factory.mktemp("idle"), max_runs=0, max_queue=100_000)
    try:
        server.up()
        for name in ("one", "two"):
            server.save(f"/credentials/{name}", username=name)
        server.save("/environments/stage")
        for name in ("saved", "other"):
            server.save(f"/inventories/{name}", inventory=["a"])
        server.save("/projects/git", git_url="file:///no/such.git")
        survey = [question_of(kind) for kind in ANSWERS]
        server.save("/templates/bare", run=DO_NOTHING, survey=survey)
        asks = {"ask": RUN_FIELDS, "inventories": ["saved", "other"], "survey": survey}
        server.save("/templates/asks", run={"project": "git", "playbook": "a.yml"}, **asks)
        survey = [each | {"default": DEFAULTS[each["type"]]} for each in survey]
        server.save("/templates/defaults", run=DO_NOTHING, survey=survey)
        yield server
    finally:
        server.destroy()


@pytest.fixture(scope="module")
def submit_untouched(browser, idle):
    visit = Visit(browser, idle.url, timezone_id="Europe/Berlin").sign_in(idle)

    def submit(address):
        outcome = visit.page.evaluate(SUBMIT_UNTOUCHED, address)
        assert outcome.get("next"), outcome["errors"]
        return outcome["next"]

    yield submit
    visit.close()


@pytest.fixture(scope="module")
def stored(idle):
    """Reads a body with its secrets and its defaults, which the API does not show."""
    app = create_app(Settings(instance=idle.instance))

    def read(store, name):
        with context_seeing(app, None):
            body = store.body_of(name, "").model_dump(mode="json")
        return body | {name: set(body[name]) for name in SETS if name in body}

    yield read
    with app.app_context():
        db.engine.dispose()


@pytest.mark.slow
@MANY
@given(asked=merged(run_requests(with_secrets=False), some(not_before=moments)))
def test_edit_and_run_gives_the_same_request(idle, submit_untouched, asked):
    first = idle.start(**asked)

    again = submit_untouched(f"/runs/new?from={first['id']}")

    assert expect(idle.get(again), 200)["request"] == first["request"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("store", "bodies"),
    [
        *(pytest.param(store, THINGS[store.plural], id=store.plural) for store in STORES),
        pytest.param(templates, PIPELINES, id="pipelines"),
    ],
)
@MANY
@given(data=st.data())
def test_saving_a_form_untouched_changes_nothing(
    idle, submit_untouched, stored, store, bodies, data
):
    path = f"/{store.plural}/tried"
    idle.save(path, **data.draw(bodies))
    before = stored(store, "tried")

    submit_untouched(f"{path}/edit")

    assert stored(store, "tried") == before

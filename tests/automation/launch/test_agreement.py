"""The launch page, the API and the engine say the same, under every combination of rules."""

import itertools
import re

import pytest

from tests.support.buttons import new_template, unique
from tests.support.in_process import InProcess
from webapp.automation.launch.gate import Action, gate
from webapp.automation.launch.gate_facts import CurrentFacts, request_of

FAR = "2999-01-01T00:00:00Z"
EITHER = (False, True)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    running = InProcess(tmp_path_factory.mktemp("agreement"), sandbox=False)
    running.save("/users/ben", role="viewer")
    yield running
    running.stop()


def expected(kind, approvers, first, frozen, has_approver, approval, check, later):
    """From the manual."""
    goes_first = first and kind != "ad hoc"
    waits = approvers or approval or goes_first
    if frozen and not check and not (goes_first and kind == "template"):
        return "frozen"
    if waits and not has_approver and not (check and goes_first):
        return "nobody"
    if kind == "template" and goes_first:
        return "later" if later and check else "starts"
    if waits and kind != "pipeline":
        return "waits"
    return "later" if later else "starts"


def on_the_page(app, address, fields):
    text = app.get(f"http://localhost{address}", params=fields).raise_for_status().text
    button = re.search(r'id="outcome"[^>]*>([^<]*)', text)[1]
    if "nobody who could" in text:
        return "nobody"
    said = {"Frozen": "frozen", "Ask for": "waits", " later": "later"}
    return next((word for part, word in said.items() if part in button), "starts")


def by_the_api_and_the_engine(app, body):
    answer = app.post("/runs", json=body)
    if answer.status_code == 409:
        return ["frozen" if "frozen" in answer.text else "nobody"] * 2
    run = answer.raise_for_status().json()
    with app.inside():
        verdict = gate(request_of(run["id"]), CurrentFacts())
    words = {None: "starts", "approval": "waits", "scheduled": "later"}
    assert (verdict.action is Action.START) == (verdict.reason is None)
    return [words[run["reason"]], words[verdict.reason]]


@pytest.mark.parametrize(
    ("approvers", "first", "frozen"), list(itertools.product(EITHER, repeat=3))
)
@pytest.mark.parametrize("has_approver", EITHER)
def test_all_three_agree(app, approvers, first, frozen, has_approver):
    name, decider = unique("stage"), "ben" if has_approver else "admin"
    rules = {"members": {decider: "editor"}, "approvers": [decider] * approvers}
    rules |= {"dry_run_first": first, "frozen": {"reason": "Sale"} if frozen else None}
    app.save(f"/environments/{name}", **rules)
    app.save(f"/inventories/{name}", inventory=["web1"], environment=name)
    ping = {"module": "ping", "hosts": "all", "inventory": name}
    ways = [("ad hoc", False, "/runs/new/launch-summary", ping)]
    for approval in EITHER:
        template = new_template(app, ping, ask=["check"], approval=approval, independent=True)
        steps = [{"name": "only", "template": template}]
        pipeline = app.save(f"/templates/{unique('pipeline')}", steps=steps, ask=["check"])["name"]
        for kind, each in (("template", template), ("pipeline", pipeline)):
            ways.append((kind, approval, f"/templates/{each}/launch-summary", {"template": each}))

    for (kind, approval, page, body), check, later in itertools.product(ways, EITHER, EITHER):
        given = {"check": check} | ({"not_before": FAR} if later else {})
        said = [on_the_page(app, page, body | given), *by_the_api_and_the_engine(app, body | given)]

        case = kind, approvers, first, frozen, has_approver, approval, check, later
        assert said == [expected(*case)] * 3, case

"""For a reader who sees several environments, the history of each stays apart."""

import csv

import pytest
import sqlalchemy as sa

from benchmarks.made_up_runs import lines_of, new_run, result_event
from tests.support.client import expect
from tests.support.in_process import InProcess
from webapp.engine.ingest import store_events
from webapp.history.standing_drift import newly_drifted_hosts
from webapp.rundir.events import end_event
from webapp.rundir.vocabulary import Status
from webapp.runs.models import Run, RunDetails

PLACES = {
    "environments": ({"environment": "production"}, {"environment": "staging"}),
    "one outside": ({}, {"environment": "staging"}),
    "inventories": ({"chosen_inventory": "east"}, {"chosen_inventory": "west"}),
}
every_pair = pytest.mark.parametrize(("here", "there"), PLACES.values(), ids=PLACES)


class History(InProcess):
    count = 0

    def add(self, status, action="command", **fields):
        """A run of one template, with one result on web1."""
        self.count += 1
        hosts = {"targeted_hosts": ["web1"], "finished_hosts": ["web1"] * (status != "failed")}
        events = [
            {"type": "play", "play": "Deploy", **hosts},
            result_event("Deploy", "web1", status, "") | {"action": action},
            end_event(Status.FAILED if status == "failed" else Status.SUCCESSFUL),
        ]
        with self.inside():
            run = new_run(20 * self.count, **fields)
            store_events(run, lines_of(events, run.created_at))
        return run.id

    def read(self, path, **query):
        return expect(self.get(path, params=query), 200)

    def page(self, path):
        return self.get(f"http://localhost{path}").raise_for_status().text


@pytest.fixture
def history(tmp_path):
    client = History(tmp_path)
    yield client
    client.stop()


@every_pair
def test_compare_trends_and_new_drift_keep_to_one_place(history, here, there):
    good, elsewhere = history.add("ok", **here), history.add("ok", **there)
    bad = history.add("failed", **here)
    history.add("changed", is_check=True, **there)
    dry = history.add("changed", is_check=True, **here)

    def trend(environment="-", chosen_inventory=None):
        where = {"environment": environment, "inventory": chosen_inventory or ""}
        return [
            each["id"] for each in history.read("/trends", template="deploy-0", **where)["runs"]
        ]

    assert history.read(f"/runs/{bad}/compare/last-successful")["before"]["id"] == good
    assert (trend(**here), trend(**there)) == ([good, bad], [elsewhere])
    assert [each["id"] for each in history.read("/trends", template="deploy-0")["runs"]] == [
        good,
        bad,
    ]
    assert "It also ran in" in history.page("/trends?template=deploy-0")
    with history.inside() as session:
        assert newly_drifted_hosts(session.get(Run, dry)) == ["web1"]


@pytest.mark.parametrize("action", ["command", "assert"])
def test_a_failure_ends_only_through_a_run_in_its_own_environment(history, action):
    def failure():
        failing = history.all_of("/hosts", failing=True)
        return [(each["run_id"], each["environment"]) for each in failing]

    failed = history.add("failed", action, environment="production")
    history.add("ok", action, environment="staging")
    history.add("ok", action)
    assert failure() == [(failed, "production")]

    failed = history.add("failed", action, environment="staging")
    history.add("ok", action, environment="production")
    assert failure() == [(failed, "staging")]

    history.add("ok", action, environment="staging")
    assert failure() == []


def test_a_failure_follows_its_run_into_an_environment(history):
    history.save("/environments/production")
    history.save("/inventories/fleet", inventory=["web1"])
    failed = history.add("failed")
    with history.inside() as session:
        session.execute(sa.update(RunDetails).values(request={"inventory": "fleet"}))

    history.save("/inventories/fleet", inventory=["web1"], environment="production")

    history.add("ok")
    assert history.read("/hosts/web1")["run_id"] == failed
    history.add("ok", environment="production")
    assert history.read("/hosts/web1")["failing"] is False


def test_runs_can_be_chosen_by_environment_only_where_there_is_one(history):
    history.add("ok")
    assert 'name="environment"' not in history.page("/runs")

    history.save("/environments/production")
    history.add("ok", environment="production")

    assert 'name="environment"' in history.page("/runs")
    rows = csv.DictReader(history.get("/runs.csv").text.splitlines())
    assert [each["environment"] for each in rows] == ["production", ""]

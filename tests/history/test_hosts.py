import csv
import platform
import uuid

import pytest

from tests.support.client import expect
from tests.support.requests import local_hosts


def test_the_list_shows_which_hosts_are_failing_now(server, shop):
    hosts = server.all_of("/hosts", q=shop.tag, per_page=2)

    assert [(each["name"], each["status"], each["failing"]) for each in hosts] == [
        (shop.db, "ok", False),
        (shop.gone, "unreachable", True),
        (shop.web, "would_change", False),
    ]
    assert server.all_of("/hosts", q=shop.tag, failing=True) == hosts[1:2]
    assert hosts[1]["last_reached_at"] is None
    assert hosts[1]["failed_seq"] == shop.check.results(host=shop.gone)[0]["seq"]
    assert shop.check["started_at"] < hosts[0]["last_reached_at"] < shop.check["finished_at"]


def test_a_hosts_results_come_newest_first_with_their_diffs(server, shop):
    results = server.all_of(f"/hosts/{shop.web}/results", per_page=5)
    changes = server.all_of(f"/hosts/{shop.web}/results", status="changed")

    runs = (shop.check, shop.mended, shop.bad, shop.good)
    assert [(each["run_id"], each["seq"]) for each in results] == [
        (run["id"], each["seq"]) for run in runs for each in reversed(run.results(host=shop.web))
    ]
    assert [each["check"] for each in changes] == [True, False, False]
    assert "-release = 1.0\n+release = 2.0\n" in changes[1]["diff"]


def test_the_latest_facts_are_kept_by_host(server, shop):
    gathered = expect(server.get(f"/hosts/{shop.db}/facts"), 200)

    assert gathered["run_id"] == shop.check["id"]
    assert gathered["facts"]["ansible_kernel"] == platform.release()
    assert "setup" in expect(server.get(f"/hosts/{shop.gone}/facts"), 404)["detail"]
    expect(server.get("/hosts/never-heard-of/results"), 404)


def test_deleting_a_run_brings_back_what_was_known_before_it(server):
    name = f"rack/{uuid.uuid4().hex}"
    common = {"inventory": local_hosts(name), "hosts": "all"}
    first = server.run(**common, tasks=[{"ping": None}, {"fail": None, "ignore_errors": True}])
    before = expect(server.get(f"/hosts/{name}"), 200)
    second = server.run(**common, tasks=[{"debug": None}, {"fail": None}])

    after = expect(server.get(f"/hosts/{name}"), 200)
    assert (before["failing"], after["failing"], after["run_id"]) == (False, True, second["id"])
    assert after["last_reached_at"] == before["last_reached_at"] is not None

    expect(server.delete(second.path), 204)
    assert expect(server.get(f"/hosts/{name}"), 200) == before
    expect(server.delete(first.path), 204)
    expect(server.get(f"/hosts/{name}"), 404)
    assert server.all_of("/hosts", q=name) == []


def failing(server, name):
    host = expect(server.get(f"/hosts/{name}"), 200)
    assert server.all_of("/hosts", q=f" {name} ", failing=host["failing"]) == [host]
    return host["run_id"] if host["failing"] else None


@pytest.mark.slow
def test_runs_that_prove_nothing_leave_a_broken_host_failing(server, mishaps):
    broke_it = mishaps.broken

    assert failing(server, mishaps.host("broken")) == broke_it["id"]
    tried = server.all_of(f"/hosts/{mishaps.host('broken')}/results", status="ok")[0]
    assert (tried["action"], tried["check"], tried["run_check"]) == ("ping", True, False)


@pytest.mark.slow
def test_a_real_run_ends_a_failure_only_if_it_comes_to_its_end(server, mishaps, gate):
    name, inventory = mishaps.host("mended"), mishaps.hosts("mended")
    failed = mishaps.run([{"raw": "false"}], inventory)
    mishaps.run([{"setup": {"gather_subset": ["!all", "!min"]}}], inventory)
    canceled = server.start(hosts="all", tasks=[{"raw": "true"}, gate.task], inventory=inventory)
    gate.wait_until_reached()
    canceled.post("cancel")
    canceled.wait()
    assert failing(server, name) == failed["id"]

    mishaps.run([{"raw": "true"}], inventory)

    assert failing(server, name) is None


@pytest.mark.slow
def test_an_unreachable_host_is_back_once_any_run_reaches_it(server, mishaps):
    name = mishaps.host("back")
    lost = mishaps.run([{"ping": None}], [mishaps.closed("back")])
    mishaps.run([{"debug": None}], [mishaps.closed("back")])
    assert failing(server, name) == lost["id"]

    mishaps.run([{"ping": None}], mishaps.hosts("back"), check=True)

    assert failing(server, name) is None


@pytest.mark.slow
def test_a_failure_away_from_the_host_ends_when_that_task_passes(server, mishaps):
    name, inventory = mishaps.host("asserted"), mishaps.hosts("asserted")
    tasks = [{"name": "Check the input", "fail": None, "when": "is_wrong"}]
    failed = mishaps.run(tasks, inventory, extra_vars={"is_wrong": True})
    assert failing(server, name) == failed["id"]

    mishaps.run(tasks, inventory, extra_vars={"is_wrong": False})

    assert failing(server, name) is None


@pytest.mark.slow
def test_a_loop_reaches_a_host_only_if_a_turn_is_not_delegated(server, mishaps):
    name, inventory = mishaps.host("spoken-for"), mishaps.hosts("spoken-for")
    task = {"raw": "true", "delegate_to": "{{ item }}"}
    lost = mishaps.run([{"ping": None}], [mishaps.closed("spoken-for")])
    mishaps.run([task | {"loop": ["localhost"]}], inventory)
    assert failing(server, name) == lost["id"]
    assert expect(server.get(f"/hosts/{name}"), 200)["last_reached_at"] is None

    mishaps.run([task | {"loop": [name, "localhost"]}], inventory)

    assert failing(server, name) is None


@pytest.mark.slow
def test_a_missing_file_of_variables_is_named_wherever_the_failure_shows(server, mishaps):
    run = mishaps.run([{"include_vars": "absent.yml"}], mishaps.hosts("unset"))

    assert "Could not find or access 'absent.yml'" in run["message"]
    for path in (run.path, f"/hosts/{mishaps.host('unset')}"):
        assert "Could not find or access" in server.get(f"{server.url}{path}").text


@pytest.mark.slow
def test_hosts_that_a_run_left_unfinished_are_not_shown_as_ok(server, mishaps, gate):
    tasks = [{"debug": None}, gate.task | {"when": "role == 'left-2'"}]
    inventory = mishaps.hosts("left-1", "left-2", "left-3")
    run = server.start(hosts="all", tasks=tasks, inventory=inventory, serial=1)
    gate.wait_until_reached()
    run.post("cancel")
    run.wait()

    hosts = server.all_of("/hosts", q="left-")
    assert [each["unfinished"] for each in hosts] == [False, True, True]
    assert server.get(f"{server.url}/hosts?q=left-").text.count(">unfinished<") == 2
    rows = csv.DictReader(server.get("/hosts.csv?q=left-").text.splitlines())
    assert [row["unfinished"] for row in rows] == ["false", "true", "true"]

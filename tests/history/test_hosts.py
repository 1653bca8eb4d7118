import platform
import uuid

from tests.support.client import expect
from tests.support.requests import local_hosts


def test_the_list_shows_which_hosts_are_failing_now(server, shop):
    hosts = server.all_of("/hosts", q=shop.tag, per_page=2)

    assert [(each["name"], each["status"], each["failing"]) for each in hosts] == [
        (shop.db, "ok", False),
        (shop.gone, "unreachable", True),
        (shop.web, "changed", False),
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

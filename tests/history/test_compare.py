import pytest

from tests.support.client import expect


def differences(server, run, other, **query):
    items = server.all_of(f"{run.path}/compare/{other['id']}", **query)
    sides = ("before", "after")
    return [(i["host"], i["task"], *(i[s] and i[s]["status"] for s in sides)) for i in items]


def test_only_real_differences_are_listed(server, shop):
    assert sorted(differences(server, shop.bad, shop.good, per_page=1)) == [
        (shop.db, "Ask the database", "ok", "failed"),
        (shop.db, "Write the configuration", "changed", "ok"),
        (shop.web, "Write the configuration", "changed", "ok"),
    ]
    assert differences(server, shop.good, shop.good) == []


def test_other_output_with_the_same_status_differs_and_so_does_the_request(server, shop):
    compared = expect(server.get(f"{shop.mended.path}/compare/{shop.good['id']}"), 200)

    assert {each["task"] for each in compared["items"]} == {"Write the configuration"}
    assert "+diff.0.after: release = 2.0" in compared["items"][0]["diff"]
    assert compared["request"] == [{"field": "extra_vars.release", "before": "1.0", "after": "2.0"}]


def test_a_result_that_only_one_run_has_is_null_on_the_other_side(server, shop):
    task = "Gather some facts"

    assert (shop.gone, task, None, "unreachable") in differences(server, shop.check, shop.mended)
    assert (shop.gone, task, "unreachable", None) in differences(server, shop.mended, shop.check)


def test_the_last_successful_run_is_the_latest_earlier_one_of_the_same_playbook(server, shop):
    def baseline(run, status=200):
        return expect(server.get(f"{run.path}/compare/last-successful"), status)

    assert baseline(shop.bad)["before"]["id"] == shop.good["id"]
    assert baseline(shop.mended)["before"]["id"] == shop.good["id"]
    assert baseline(shop.check)["before"]["id"] == shop.mended["id"]
    assert shop.playbook in baseline(shop.good, 404)["detail"]
    expect(server.get(f"{shop.good.path}/compare/999999999"), 404)


@pytest.mark.slow
def test_the_last_good_run_has_the_hosts_that_failed_and_they_come_first(server, mishaps):
    nightly = mishaps.nightly

    compared = expect(server.get(f"{nightly.bad.path}/compare/last-successful"), 200)

    assert compared["before"]["id"] == nightly.good["id"] < nightly.limited["id"]
    tasks = [each["task"] for each in compared["items"]]
    assert tasks == ["Guard", "Give up", "Migrate", "Expiry", "Expiry", "Expiry", "Migrate"]
    assert '+msg: "notAfter=Mar  3 12:00:00 2021"' in compared["items"][3]["diff"]

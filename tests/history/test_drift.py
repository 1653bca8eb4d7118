from tests.support.client import expect


def test_drift_says_which_hosts_would_change_and_how(server, shop):
    db, gone, web = server.all_of(f"{shop.check.path}/drift", per_page=2)

    assert (db["host"], db["state"], db["changes"], db["skipped"]) == (shop.db, "in_sync", [], 1)
    assert (gone["state"], gone["complete"]) == ("unknown", False)
    assert (web["state"], web["complete"]) == ("drifted", True)
    (change,) = web["changes"]
    assert change["task"] == "Write the configuration"
    assert "-release = by hand\n+release = 2.0\n" in change["diff"]
    only = expect(server.get(f"{shop.check.path}/drift?state=drifted"), 200)
    assert only["items"] == [web]
    assert only["counts"] == {"drifted": 1, "unknown": 1, "in_sync": 1}


def test_a_real_run_has_no_drift_to_show(server, shop):
    assert "check" in expect(server.get(f"{shop.good.path}/drift"), 409)["detail"]

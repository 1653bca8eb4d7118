"""Facts from real gatherings. test_fleet.py has the many hosts."""

import json
import platform

import pytest

from tests.support.client import expect
from tests.support.release import server_from, unpack_release
from tests.support.requests import local_hosts


def gather(server, folder, role, **arguments):
    """With a local fact, whose value the test chooses."""
    (folder / "app.fact").write_text(json.dumps({"role": role}))
    arguments["fact_path"] = str(folder)
    return server.run(
        module="setup", args=arguments, hosts="all", inventory=local_hosts(folder.name)
    )


def shown(server, name):
    (host,) = server.all_of("/hosts", q=name, facts="local.app.role,kernel")
    return list(host["facts"].values())


@pytest.mark.slow
def test_a_filtered_gathering_keeps_the_other_facts(server, mishaps):
    filtered = mishaps.fleet.filtered

    gathered = expect(server.get(f"/hosts/{mishaps.host('fleet-one')}/facts"), 200)

    assert gathered["run_id"] == filtered["id"]
    assert gathered["facts"]["ansible_kernel"] == platform.release()


@pytest.mark.slow
def test_deleting_a_gathering_brings_back_the_values_before_it(server, tmp_path):
    first = gather(server, tmp_path, "web")
    second = gather(server, tmp_path, "db", filter="ansible_local")
    assert shown(server, tmp_path.name) == ["db", platform.release()]

    expect(server.delete(second.path), 204)
    assert shown(server, tmp_path.name) == ["web", platform.release()]

    server.run(module="debug", hosts="all", inventory=[tmp_path.name])
    expect(server.delete(first.path), 204)
    assert shown(server, tmp_path.name) == [None, None]
    assert server.sql("SELECT 1 FROM host_facts WHERE host = ?", tmp_path.name) == []


@pytest.mark.slow
def test_facts_and_failures_that_a_release_stored_show(tmp_path, new_server):
    old = server_from(unpack_release("1deffd7", tmp_path / "code"), tmp_path / "old")
    try:
        gather(old.up(), tmp_path, "web")
        failed = old.run(
            module="raw", args="false", hosts="all", inventory=local_hosts(tmp_path.name)
        )
        gather(old, tmp_path, "db", filter="ansible_local")
    finally:
        old.destroy()

    server = new_server(instance=old.instance).up()

    assert shown(server, tmp_path.name) == ["db", platform.release()]
    (host,) = server.all_of("/hosts", fact="local.app.role=db", failing=True)
    assert host["run_id"] == failed["id"]

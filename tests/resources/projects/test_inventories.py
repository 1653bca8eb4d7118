"""Inventories that are part of a project."""

import json
from functools import partial

import pytest

from tests.support.client import expect
from tests.support.git import Repository, write_files

PLUGIN = """from ansible.plugins.inventory import BaseInventoryPlugin

DOCUMENTATION = "{name: racks, options: {}}"


class InventoryModule(BaseInventoryPlugin):
    NAME = "racks"

    def parse(self, inventory, loader, path, cache=True):
        inventory.add_host("from-plugin")
"""
SHOW = '- {hosts: all, gather_facts: false, tasks: [debug: {msg: "{{ colour }}"}]}\n'


@pytest.fixture(scope="module")
def fleet(server, tmp_path_factory):
    files = {
        "hosts.ini": "from-file\n",
        "group_vars/all.yml": "colour: green\n",
        "prod/a.ini": "from-folder\n",
        "prod/script.sh": f"#!/bin/sh\necho '{json.dumps({'web': ['from-script']})}'\n",
        "racks.yml": "plugin: racks\n",
        "inventory_plugins/racks.py": PLUGIN,
        "site.yml": SHOW,
    }
    repository = Repository(tmp_path_factory.mktemp("fleet") / "r", files)
    (repository.work / "linked").symlink_to(repository.bare / "HEAD")
    repository.push({})
    server.save("/projects/fleet", git_url=repository.url)
    return repository


def inventory(server, path):
    name = f"fleet-{path.replace('/', '-')}"
    server.put(f"/inventories/{name}", json={"project": "fleet", "path": path}).raise_for_status()
    return name


@pytest.mark.parametrize(
    ("path", "hosts"),
    [
        ("prod", ["from-folder", "from-script"]),
        ("prod/script.sh", ["from-script"]),
        ("racks.yml", ["from-plugin"]),
    ],
)
def test_a_folder_a_script_or_a_plugin(server, fleet, path, hosts):
    listed = server.all_of(f"/inventories/{inventory(server, path)}/hosts")

    assert [each["name"] for each in listed] == hosts


def test_a_run_with_no_project_takes_its_inventorys(server, fleet):
    task = {"module": "debug", "args": "msg={{colour}}", "hosts": "all"}

    run = server.run(inventory=inventory(server, "hosts.ini"), **task)

    assert [(each["host"], each["result"]["msg"]) for each in run.results()] == [
        ("from-file", "green")
    ]
    assert (run["project"], run["commit"]) == ("fleet", fleet.commit)


def test_with_a_playbook_from_another_project(server, fleet, save_project, tmp_path):
    name = save_project(path=str(write_files(tmp_path, {"other.yml": SHOW})))

    run = server.run(project=name, playbook="other.yml", inventory=inventory(server, "racks.yml"))

    assert [(each["host"], each["result"]["msg"]) for each in run.results()] == [
        ("from-plugin", "green")
    ]
    assert (run["project"], run["commit"]) == (name, None)
    assert f"Project fleet is at {fleet.commit}" in run.log()


@pytest.mark.parametrize(("path", "cause"), [("nope", "has no"), ("linked", "leads outside")])
def test_a_path_is_checked_in_the_checkout(server, fleet, path, cause):
    run = server.run(project="fleet", playbook="site.yml", inventory=inventory(server, path))

    assert run.outcome == ("error", "bad_inventory")
    assert cause in run["message"]


def test_what_is_refused_when_saving(server, fleet):
    refusal = partial(server.refusal, "/inventories/refused", "PUT")

    assert "Did you mean `fleet`" in refusal(project="fleat", path="x")["project"]
    assert "inside the project" in refusal(project="fleet", path="../x")["path"]
    assert "has no inventory x" in refusal(project="default", path="x")["path"]
    assert "path" in refusal(project="fleet")
    assert "project" in refusal(path="x")
    assert "exactly one" in refusal(project="fleet", path="x", inventory=["a"])[""]


def test_an_inventory_keeps_its_project_from_being_deleted(server, fleet):
    name = inventory(server, "hosts.ini")

    assert name in expect(server.delete("/projects/fleet"), 409)["detail"]


def test_saving_warns_of_a_path_that_the_last_fetch_lacked(server, fleet, save_project):
    name = save_project(git_url=fleet.url)

    def warnings(*paths):
        return server.save(f"/inventories/{name}", project=name, path=paths).get("warnings")

    assert "has not been fetched" in warnings("hosts.ini")[0]
    server.post(f"/projects/{name}/sync").raise_for_status()
    assert warnings("./hosts.ini", "prod/", "racks.yml") is None
    assert warnings("prod", "host.ini") == [
        f"At its last fetch, the project {name} had no inventory `host.ini`. "
        "Did you mean `hosts.ini`?"
    ]

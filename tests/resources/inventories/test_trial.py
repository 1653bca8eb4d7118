"""Ansible is asked about an inventory before it is saved."""

import pytest

from tests.support.buttons import unique
from tests.support.git import vaulted
from tests.support.in_process import InProcess
from tests.support.machine import CASES

UNCHECKED = "Ansible has not checked this inventory."


def slip(name):
    return (CASES / "inventory-slips" / f"{name}.yml").read_text()


def warnings(server, **body):
    return server.save(f"/inventories/{unique('tried')}", **body).get("warnings", [])


@pytest.fixture(scope="module")
def working(server):
    path = f"/inventories/{unique('working')}"
    return path, server.save(path, inventory_text="[web]\nweb1\n")


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("inventory_text", "[web\nweb1\n", "a [ has no ]"),
        ("inventory_text", "[web]\nweb1 ansible_connection local\n", "(line 2)"),
        ("inventory_text", "web:\n  hosts: 5\n", 'cannot be read. Invalid "hosts" entry'),
        ("inventory_text", slip("hosts-as-a-list"), "Line 2: `hosts` is a list"),
        ("inventory_text", slip("group-twice"), "Line 4: `web` is on line 1 too"),
        ("inventory_text", slip("mistyped-key"), "Line 4: the group all has `chilren`"),
        ("inventory_text", slip("too-little-indent"), "Line 4: the group web has `web2`"),
        ("inventory_text", "all:\n  children:\n    db: db1\n", "Line 3: the group db needs"),
        ("inventory", ["web[3:a]"], "cannot be read"),
    ],
)
def test_what_ansible_cannot_read_does_not_replace_what_works(server, working, field, value, cause):
    path, saved = working

    message = server.refusal(path, "PUT", **{field: value})[field]

    assert cause in message and "inventories/" not in message
    assert server.get(path).json() == saved


def test_anchors_and_a_bare_host_that_comes_twice_are_no_slips(server):
    text = "# é\nshared: &shared {a: 1}\nweb:\n  vars: {<<: *shared, a: 2}\n  hosts: {w: , w: }\n"

    assert warnings(server, inventory_text=text) == []


def test_a_warning_is_only_in_the_answer_and_may_be_sent_back(server):
    path = f"/inventories/{unique('empty')}"

    saved = server.save(path, inventory_text="[web]\n[web:vars]\nrelease=1.10\n")

    changed, no_hosts = saved["warnings"]
    assert "On line 3, `1.10`" in changed and "no hosts" in no_hosts
    assert "warnings" not in server.get(path).json()
    assert "warnings" not in server.save(path, **saved | {"inventory_text": "web1"})


def test_a_vaulted_inventory_is_checked_only_with_its_password(server):
    text, credential = vaulted("[web\n", "opens-it"), {"vault_passwords": {"default": "opens-it"}}

    (warning,) = warnings(server, inventory_text=text)

    assert warning.startswith(f"{UNCHECKED} It is vaulted")
    assert server.refusal("/inventories/vaulted", "PUT", inventory_text=text, credential=credential)


def test_a_plugins_config_is_saved_without_running_the_plugin(server):
    (warning,) = warnings(server, inventory_text="plugin: team.cloud.hosts\n")

    assert warning.startswith(UNCHECKED)


def test_with_no_engine_it_is_saved_and_says_so(tmp_path):
    app = InProcess(tmp_path)

    assert warnings(app, inventory_text="[web") == [f"{UNCHECKED} The engine is not running."]
    app.stop()

import json

import pytest

from tests.support.client import Run, expect
from tests.support.machine import SAMPLES

MASK = "********"
INI = "[网站]\nwéb1 ansible_port=2201 city=Zürich\n\n[网站:vars]\nowner=张三\n"
YAML = """网站:
  hosts:
    wéb1:
      ansible_port: '2201'
      city: Zürich
  vars:
    owner: 张三
"""
OURS = {
    "网站": {
        "hosts": [{"hostname": "wéb1 ", "port": "2201", "city": "Zürich"}],
        "vars": {"owner": "张三"},
    }
}
PLAYBOOK = """- hosts: 网站
  gather_facts: false
  tasks:
    - debug:
        msg: "{{ inventory_hostname }} {{ ansible_port }} {{ city }} {{ owner }} é"
"""
SAVED_AS = {
    "crlf and a byte-order mark": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: f"\n\n{text}".encode("utf-16-be"),
    "trailing spaces": lambda text: text.replace("\n", "  \n").rstrip("\n").encode(),
}


@pytest.mark.parametrize(
    ("inventory", "how"),
    [
        (INI, "crlf and a byte-order mark"),
        (INI, "trailing spaces"),
        (YAML, "utf-16"),
        (json.dumps(OURS, ensure_ascii=False), "utf-16 with no mark"),
    ],
    ids=["ini", "ini with spaces", "yaml", "json"],
)
def test_files_as_people_save_them_work_like_clean_ones(server, inventory, how):
    files = {"inventory": SAVED_AS[how](inventory), "playbook": SAVED_AS[how](PLAYBOOK)}

    run = Run(server, expect(server.post("/runs?wait=90", files=files), 200))

    assert run.returned("msg") == ["wéb1 2201 Zürich 张三 é"]


def test_a_file_in_an_unknown_encoding_is_refused_with_its_line(server):
    files = {"inventory": "[web]\nwéb1\n".encode("latin-1")}

    refused = server.post("/runs", files=files, data={"module": "ping", "hosts": "all"})

    assert "Line 2 is not valid UTF-8" in expect(refused, 422)["detail"]


def test_inline_hosts_get_their_address_and_variables(server):
    run = server.run(**json.loads((SAMPLES / "grouped-hosts.json").read_text()))

    assert run.returned("msg") == ["db1 127.0.0.2 2201 deploy gold b2"]


@pytest.mark.parametrize(
    "body",
    [
        {"inventory_text": "[web]\nweb[1:2]\n[canary]\nweb3\n[web:children]\ncanary\n[db]\ndb1\n"},
        {"inventory": {"web": {"hosts": ["web[1:2]"], "children": ["canary"]}, "canary": ["web3"]}},
        {
            "inventory": {
                "all": {
                    "children": {
                        "web": {
                            "hosts": {"web1": None, "web2": {"a": 1}},
                            "children": {"canary": {"hosts": {"web3": {}}}},
                        }
                    }
                }
            }
        },
    ],
    ids=["text", "groups", "ansible's own form"],
)
def test_a_saved_inventory_lists_the_hosts_of_a_pattern(server, body):
    server.save("/inventories/patterns", **body)

    assert server.all_of("/inventories/patterns/hosts", pattern="web:!web2") == [
        {"name": "web1", "groups": ["web"]},
        {"name": "web3", "groups": ["canary", "web"]},
    ]


def test_a_save_keeps_the_time_of_creation_and_is_never_earlier(server):
    first = server.save("/inventories/dated", inventory=["a"])
    second = server.save("/inventories/dated", inventory=["b"])

    assert second["created_at"] == first["created_at"] == first["updated_at"] < second["updated_at"]


def test_a_bare_list_is_the_default_group(server):
    server.save("/inventories/bare", inventory=["a"])

    assert server.all_of("/inventories/bare/hosts") == [{"name": "a", "groups": ["default_group"]}]


@pytest.mark.parametrize(
    ("body", "edit"),
    [
        (
            {
                "inventory": [
                    {"hostname": "a", "password": "first"},
                    {"hostname": "b", "password": "2nd one"},
                ]
            },
            lambda read: {"inventory": read["inventory"][::-1]},
        ),
        (
            {
                "inventory_text": "a ansible_password=first\n"
                "[g]\nb\n[g:vars]\nansible_password = 2nd one\n"
            },
            lambda read: {"inventory_text": "c\n" + read["inventory_text"]},
        ),
        (
            {
                "inventory_text": "all:\n  hosts:\n    é: {ansible_password: x}\n"
                "    a: {ansible_password: first}\n    b:\n      ansible_password: '2nd one'\n"
            },
            lambda read: {"inventory_text": "# edited\n" + read["inventory_text"]},
        ),
    ],
    ids=["in place", "ini", "yaml"],
)
def test_read_edit_and_write_keeps_each_hosts_password(server, body, edit):
    read = server.save("/inventories/edited", **body)
    assert MASK in json.dumps(read)
    assert "first" not in json.dumps(read) and "2nd" not in json.dumps(read)

    server.save("/inventories/edited", **read | edit(read))

    run = server.run(
        module="debug", args="msg={{ ansible_password | reverse }}", hosts="a,b", inventory="edited"
    )
    backwards = {each["host"]: each["result"]["msg"] for each in run.results()}
    assert backwards == {"a": "tsrif", "b": "eno dn2"}


def test_a_list_of_saved_inventories_does_not_silently_become_hosts(server):
    for name in ("listed-prod", "listed-lab"):
        server.save(f"/inventories/{name}", inventory=[name])
    names, request = ["listed-prod", "listed-lab"], {"module": "debug", "hosts": "all"}

    with_a_typo = server.run(**request, inventory=["listed-prod", "listed-lba"])

    assert "saved inventories are named" in server.refusal(**request, inventory=names)["inventory"]
    assert "inventory" in server.refusal("/inventories/both", "PUT", inventory=names)
    assert "listed-prod is taken as a host's name" in with_a_typo.log()

import pytest

from playdeck.formats.project_contents import find_contents
from tests.support.git import vaulted, write_files

PLAYBOOKS = {
    "site.yml": "---\n# All\n- name: All\n  hosts: all\n",
    "notepad.yml": "\ufeff- hosts: all\r\n",
    "wide.yaml": "- hosts: all\n".encode("utf-16"),
    "flow.yml": '[{"name": "x", "hosts": "all"}]',
    "plays/all.yml": "--- # Both\n- ansible.builtin.import_playbook: a.yml\n",
    "broken.yml": "- hosts: all\n  tasks: a: b\n",
}
INVENTORIES = {
    "hosts": "web1\nweb2\n",
    "staging": "[web]\nweb[1:3] ansible_user='a b' # Three\n[web:vars]\nzone = east\n",
    "prod.yml": "all:\n  hosts:\n    web1:\n      password: !vault x\n",
    "common.yml": "all:\n  vars: {tier: common}\n",
    "lab.json": '{"web": {"hosts": {"web1": null}}}',
    "cloud.aws_ec2.yml": "plugin: amazon.aws.aws_ec2\n",
    "inventories/eu/hosts.yml": vaulted("all:\n", "password"),
    "inventory/ask.py": "#!/usr/bin/env python\n# Takes --list\n",
}
NEITHER = {
    "tasks.yml": "- name: Add\n  add_host:\n    hosts: web\n",
    "vars.yml": "web:\n  hosts: [a]\n  port: 80\n",
    "secrets.yml": vaulted("a: b\n", "password"),
    "inventories/eu/group_vars/all.yml": "all:\n  vars: {}\n",
    "roles/a/tests/inventory": "localhost\n",
    "tox.ini": "[tox]\nenvlist = py311\n",
    "VERSION": "1.0\n",
    "LICENSE": "Permission is granted.\n",
    "Makefile": "all:\n",
    "inventory_helper.py": "#!/usr/bin/env python\n",
    "deploy.sh": "#!/bin/sh\n",
    "image": bytes(range(256)),
    "deep.yml": "hosts: " + "[" * 20_000,
    "empty.yml": "",
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    others = {"requirements.txt": "", "requirements-dev.txt": "", "infra/ansible.cfg": ""}
    files = PLAYBOOKS | INVENTORIES | NEITHER | others
    folder = write_files(tmp_path_factory.mktemp("project"), files)
    for script in ("inventory/ask.py", "inventory_helper.py"):
        (folder / script).chmod(0o755)
    return find_contents(folder)


def test_playbooks_and_inventories_are_told_apart(found):
    assert found.playbooks == sorted(PLAYBOOKS)
    assert found.inventories == sorted([*INVENTORIES, "inventories/eu", "inventory"])


def test_what_a_project_could_be_set_to_is_found(found):
    assert found.python_requirements == ["requirements.txt", "requirements-dev.txt"]
    assert found.configured_folders == ["infra"]

"""`config init` writes what a person would keep."""

import pytest
import yaml

from playdeck.cli.first_config import first_config
from playdeck.errors import Refused
from tests.support.git import write_files

PLAY, HOSTS = "- hosts: all\n", "[web]\na\n"


def written(folder, files):
    write_files(folder, files)
    for script in folder.rglob("*.py"):
        script.chmod(0o755)
    first = first_config(folder, "site", "http://localhost")
    return yaml.safe_load(first.text), first.left_out


def test_a_collection_of_examples_gives_each_its_own_inventory(tmp_path):
    parts = {"main.yml": PLAY, "hosts.ini": HOSTS, "ansible.cfg": ""}
    files = {f"lab{n:02}/{name}": text for n in range(40) for name, text in parts.items()}

    document, left_out = written(tmp_path, files)

    assert len(document["templates"]) == len(document["inventories"]) == 20
    own = {"project": "site", "playbook": "main.yml", "directory": "lab03", "inventory": "lab03"}
    assert document["templates"]["lab03"]["run"] == own
    assert "lab39/main.yml" in left_out


def test_scripts_tests_and_parts_of_other_playbooks_are_left_out(tmp_path):
    files = {"cluster.yml": "- import_playbook: playbooks/etcd.yml\n", "playbooks/etcd.yml": PLAY}
    files |= {"tests/smoke.yml": PLAY, "inventory/prod/hosts.ini": HOSTS}
    files |= {"inventory.py": "#!/usr/bin/python3\n", "cloud.py": "#!/bin/sh\n# --list _meta\n"}

    document, left_out = written(tmp_path, files)

    assert (list(document["templates"]), list(document["inventories"])) == (["cluster"], ["prod"])
    assert sorted(left_out) == ["cloud.py", "playbooks/etcd.yml", "tests/smoke.yml"]


def test_a_role_with_only_molecules_files_is_refused(tmp_path):
    with pytest.raises(Refused, match="no playbook or inventory"):
        written(tmp_path, {"molecule/default/converge.yml": PLAY, "tasks/main.yml": "- ping:"})

"""Vaulted text works wherever Ansible takes it."""

import json
import subprocess
import textwrap

import pytest

from tests.support.buttons import new_template
from tests.support.git import vaulted, write_files
from tests.support.machine import BIN, clean_environment

PASSWORD = "open-sesame"
CREDENTIAL = {"vault_passwords": {"default": PASSWORD}}
VALUE = {"__ansible_vault": vaulted("a-vaulted-value", PASSWORD)}
MEASURE = {"debug": {"msg": "{{ word | length }} {{ word }}"}}
MEASURED = ["15 ********"]


def whole(text):
    """As it is pasted from a YAML file on Windows."""
    return "\n" + textwrap.indent(vaulted(text, PASSWORD), "  ").replace("\n", "\r\n")


@pytest.mark.parametrize(
    "fields",
    [
        {"inventory_text": whole("all:\n  hosts:\n    localhost: {word: a-vaulted-value}\n")},
        {"inventory_text": whole("localhost word=a-vaulted-value\n")},
        {"vars_text": whole("word: a-vaulted-value\n"), "secret_vars": {"other": "hush-hush"}},
        {"extra_vars": {"word": VALUE}},
        {"tasks": [MEASURE | {"vars": {"word": VALUE}}]},
    ],
    ids=["YAML inventory", "INI inventory", "file of variables", "variable", "task's variable"],
)
def test_in_a_request(server, fields):
    run = server.run(
        **{"hosts": "localhost", "tasks": [MEASURE], "credential": CREDENTIAL} | fields
    )

    assert run.returned("msg") == MEASURED, run.log()


def test_a_whole_playbook_and_a_templates_variable(server):
    plays = whole(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [{"ping": None}]}])
    )
    run = {"hosts": "localhost", "tasks": [MEASURE], "extra_vars": {"word": VALUE}}
    template = new_template(server, run | {"credential": CREDENTIAL}, survey=[{"name": "note"}])

    assert server.run(plays=plays, credential=CREDENTIAL)["status"] == "successful"
    assert server.run(template=template).returned("msg") == MEASURED
    # Otherwise whoever may launch could have any vault opened.
    assert "extra_vars.note" in server.refusal(template=template, extra_vars={"note": VALUE})


def test_in_what_ansible_inventory_lists(server, tmp_path):
    inline = textwrap.indent(VALUE["__ansible_vault"], " " * 8)
    text = "web:\n  hosts:\n    web1:\n      raw: !unsafe '{{ 1 }}'\n"
    text += f"      word: !vault |\n{inline}"
    listed = subprocess.run(
        [
            BIN / "ansible-inventory",
            "--list",
            "-i",
            write_files(tmp_path, {"h.yml": text}) / "h.yml",
        ],
        env=clean_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    ).stdout
    tasks = [MEASURE, {"debug": {"msg": "{{ raw }}"}}]

    run = server.run(hosts="web", tasks=tasks, inventory_text=listed, credential=CREDENTIAL)

    assert run.returned("msg") == [*MEASURED, "{{ 1 }}"], run.log()


def test_what_is_no_file_of_variables_is_refused(server):
    def refusal(**fields):
        return server.refusal(module="ping", hosts="localhost", **fields)

    assert "line 2" in refusal(vars_text=["a: 1", "a: 1\nb: c: d"])["vars_text.1"]
    assert "name: value" in refusal(vars_text="- a")["vars_text"]
    assert "reserved" in refusal(extra_vars={"a": {"__ansible_vault": "plain"}})["extra_vars"]

"""What Ansible decrypts is masked, short secrets spoil nothing, and no error quotes a secret."""

import json
import re
from textwrap import indent

import pytest

from tests.support.buttons import unique
from tests.support.client import expect
from tests.support.git import vaulted, write_files
from tests.support.requests import local_hosts

MASK = "********"
VAULT = {"credential": {"vault_passwords": {"default": "the-vault-password"}}}


def sealed(text):
    return vaulted(text, "the-vault-password")


def inline(name, text):
    return f"{name}: !vault |\n{indent(sealed(text), '  ')}"


@pytest.fixture
def project(server, tmp_path):
    def save(files):
        folder = write_files(tmp_path / unique("project"), files)
        return server.save(f"/projects/{folder.name}", path=str(folder))["name"]

    return save


def all_shown(run):
    return json.dumps([run, run.events()])


SITE = """
- hosts: all
  gather_facts: false
  serial: 1
  vars_files: [secrets.yml]
  tasks:
    - name: Write the settings on port 5432
      copy:
        dest: "{{ playbook_dir }}/app.ini"
        content: "port={{ db_port }} password={{ db_password }} id=154320\\n"
    - block:
        - include_vars: later.json
        - fail:
            msg:
              - "{{ inline }} {{ later }} {{ lookup('file', 'token.env').split()[0][6:] }}"
              - "{{ lookup('ini', 'password', section='db', file='db.ini') }}"
              - "{{ lookup('template', 'line.j2') }}"
              - "{{ dsn }}"
      rescue:
        - name: Use port {{ db_port }} in step 1
          debug: {msg: "{{ item }}"}
          loop: ["{{ db_port }}", "{{ verbose }}", "{{ nested[0].key }}"]
"""


def test_what_ansible_decrypts_is_masked_also_in_a_fork(server, project):
    files = {
        "site.yml": SITE,
        "secrets.yml": sealed(
            "db_port: 5432\ndb_password: Kx7-whole\ndsn: app:Kx7-dsn@{{ inventory_hostname }}\n"
            "verbose: yes\nstep: 1\nnested: [key: Kx7-deep]\n"
        ),
        # These are opened only in a task's own fork.
        "group_vars/all.yml": inline("inline", "Kx7-inline"),
        "later.json": sealed('{"later": "Kx7-later"}'),
        "token.env": sealed("TOKEN=Kx7-file note: rotate\nB=x: y\n"),
        "db.ini": sealed("[db]\npassword: Kx7-ini\n"),
        "line.j2": sealed("{{ inventory_hostname }} password Kx7-template"),
    }
    hosts = local_hosts("web1", "web2")

    run = server.run(
        project=project(files), playbook="site.yml", inventory=hosts, check=True, diff=True, **VAULT
    )

    log = run.log()
    assert run["status"] == "successful", log
    assert "Kx7" not in all_shown(run)
    assert server.all_of("/runs", q="Kx7-whole") == []
    assert log.count(f"+port={MASK} password={MASK} id=154320\n") == 2
    written, _, failed, looped = run.results(host="web2")
    assert (written["task"], written["result"]["changed"]) == (
        "Write the settings on port 5432",
        True,
    )
    assert "TASK [Write the settings on port 5432]" in log
    assert failed["result"]["msg"] == [f"{MASK} {MASK} {MASK}", MASK, f"web2 {MASK}", f"{MASK}web2"]
    assert looped["task"] == f"Use port {MASK} in step 1"
    assert f"TASK [Use port {MASK} in step 1]" in log
    assert [each["msg"] for each in looped["result"]["results"]] == [MASK] * 3
    assert re.search(r"web1 +: ok=3 +changed=1 .* rescued=1 ", log)


ASKING = """
- name: Day 1
  hosts: localhost
  gather_facts: false
  vars_prompt: [{name: go, prompt: "Continue?"}, {name: step, prompt: "Step 1 or 2, y or n?"}]
  tasks:
    - name: Deploy the library, step 1
      debug: {msg: ["ready", "{{ go }}", "{{ step }}", "step={{ step }}"]}
      until: false
      retries: 2
      delay: 0
      ignore_errors: true
"""


def test_a_private_answer_of_one_letter_or_digit_spoils_nothing(server):
    run = server.start(plays=ASKING)
    answers = iter("y1")
    for event in run.stream():
        if event["type"] == "prompt":
            expect(run.post("answer", id=event["id"], answer=next(answers)), 202)

    log = run.log()
    assert run.returned("msg") == [["ready", MASK, MASK, f"step={MASK}"]]
    for whole in ("PLAY [Day 1]", "[Deploy the library, step 1]", "(1 retries", "y or n?", "ok=1 "):
        assert whole in log
    assert "\x1b[1;" in run.log(color=True)
    assert "\x1b" not in re.sub(r"\x1b\[[0-9;]*m", "", run.log(color=True))


DEBUG = {"module": "debug", "hosts": "all"}


def test_a_mistyped_password_in_an_inventory_is_shown_nowhere(server):
    text = "web1 ansible_become_password = Kx7-one\n[all:vars]\nansible_password: Kx7-two\n"

    refusal = server.refusal(f"/inventories/{unique('typo')}", "PUT", inventory_text=text)
    path = f"/templates/{unique('typo')}"
    saved = server.save(path, run=DEBUG | {"inventory_text": text})
    run = server.run(**DEBUG, inventory_text=text)

    assert run.outcome == ("error", "bad_inventory")
    assert "line 1" in run["message"]
    assert "Kx7" not in all_shown(run) + json.dumps([refusal, saved])
    assert server.save(path, **saved)["run"] == saved["run"]


def with_tasks(text):
    return {"site.yml": f"- hosts: all\n  tasks: {text}\n"}


@pytest.mark.parametrize(
    ("files", "reason", "place"),
    [
        ({"hosts": "a pin=Kx7\n[all:vars]\npin: Kx7\n"}, "bad_inventory", "hosts, line 3"),
        ({"hosts": "a\nb pin='Kx7\n"}, "bad_inventory", "hosts, line 2"),
        ({"group_vars/all.yml": "pin: Kx7\nother: !Kx7\n"}, "syntax", "all.yml, line 2"),
        ({"group_vars/all.yml": "pin: Kx7\nother: 'Kx7\n"}, "syntax", "all.yml, line"),
        ({"site.yml": "- vars:\n    db_pass: 'Kx7' x\n"}, "syntax", "site.yml, line 2"),
        ({"ansible.cfg": "[galaxy_server.a]\ntoken Kx7\n"}, "bad_project", "Line 2 of ansible.cfg"),
        (
            {"hosts": "a\n[web:children]\nansible_password=Kx7\n"},
            "bad_inventory",
            "undefined group",
        ),
        (with_tasks('[user: name=a password="Kx7]'), "syntax", "splitting arguments"),
        (with_tasks("{mysql_user: {password: Kx7}}"), "syntax", "malformed block"),
        ({"site.yml": "- vars:\n    db_pass: >-\n      Kx7\n   a: b\n"}, "syntax", "line 4"),
        ({"requirements.yml": "- src: https://a:Kx7@b: ["}, "bad_project", "line 1"),
    ],
)
def test_no_error_quotes_a_line_that_may_hold_a_secret(server, project, files, reason, place):
    usual = {
        "ansible.cfg": "[defaults]\ninventory = hosts\n",
        "hosts": "a\n",
        "site.yml": "- {hosts: all, gather_facts: false, tasks: [debug: null]}\n",
    }

    run = server.run(project=project(usual | files), playbook="site.yml")

    assert run.outcome == ("error", reason)
    assert place in run["message"]
    assert "Kx7" not in all_shown(run)


@pytest.mark.parametrize(
    ("name", "text", "request_field"),
    [
        ("hosts.json", '{"all":{"hosts":{"a":{"ansible_password":"unkn0wn"}}}', "inventory_paths"),
        ("hosts", '{\n"all":{"vars":\n{"db":"unkn0wn"},\n}\n}\n,', "inventory_paths"),
        ("users.yml", "- name: ana\n  pin: unkn0wn\n  a: b: c\n", "vars_files"),
        ("group_vars/all.yml", "---\n- db: unkn0wn\n", None),
    ],
)
def test_a_broken_file_that_passes_for_another_kind_shows_nothing(
    server, project, name, text, request_field
):
    given = {request_field: [name]} if request_field else {}

    run = server.run(module="debug", hosts="all,localhost", project=project({name: text}), **given)

    assert run["status"] == "error" and "unkn0wn" not in all_shown(run)

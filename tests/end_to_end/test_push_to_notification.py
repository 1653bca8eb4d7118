import json

from tests.support.buttons import (
    HOOK_SECRET,
    deliver,
    new_template,
    push_payload,
    signature,
    unique,
)
from tests.support.client import Run, expect
from tests.support.git import Repository, role_repository, vaulted
from tests.support.receiver import Receiver


def test_a_push_runs_its_commit_and_the_team_is_told(server, tmp_path):
    role = role_repository(tmp_path / "role", "- debug: {msg: '{{ release }} {{ pin | length }}'}")
    repository = Repository(
        tmp_path / "ops",
        {
            "ansible.cfg": "[defaults]\ninventory = hosts.ini\n",
            "hosts.ini": "[web]\nweb1 ansible_connection=local\n",
            "requirements.yml": json.dumps([{"src": f"git+{role.url}", "name": "announce"}]),
            "group_vars/web/vars.yml": "release: one\n",
            "group_vars/web/vault.yml": vaulted("pin: six-ch\n", "vault password"),
            "site.yml": "- {hosts: web, gather_facts: false, roles: [announce]}\n",
        },
    )
    name = unique("ops")
    server.save(f"/projects/{name}", git_url=repository.url, ref="main")
    server.save(f"/credentials/{name}", vault_passwords={"default": "vault password"})
    saved = {"project": name, "playbook": "site.yml", "credential": name}
    template = new_template(server, saved, webhook={"secret": HOOK_SECRET})

    with Receiver() as receiver:
        told = {"url": receiver.url, "secret": "key", "on": ["successful", "failed", "error"]}
        server.save(f"/notifications/{name}", **told, templates=[template])
        pushed = repository.push({"group_vars/web/vars.yml": "release: two\n"})
        repository.push({"group_vars/web/vars.yml": "release: later\n"})

        delivery = expect(deliver(server, template, push_payload(repository.url, pushed)), 202)
        sent = receiver.wait_for(1)

    run = Run(server, {"id": delivery["run_id"]}).refresh()
    assert run.returned("msg") == ["two 6"], run.log()
    assert (run["commit"], run["trigger"]) == (pushed, "webhook")
    assert sent.json["event"] == "run.successful"
    assert (sent.json["run"]["id"], sent.json["run"]["commit"]) == (run["id"], pushed)
    assert sent.headers["X-Playdeck-Signature-256"] == f"sha256={signature(sent.body, 'key')}"

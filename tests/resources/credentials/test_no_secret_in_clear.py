import zlib
from pathlib import Path

import psutil

from tests.support.machine import command_line, files_under
from tests.support.sshd import make_key

SECRETS = {
    name: f"{name}-Zq8"
    for name in (
        "login",
        "become",
        "phrase",
        "vault",
        "environment",
        "variable",
        "nested",
        "extra",
        "inventory",
        "play",
        "project",
    )
}


def test_a_run_that_prints_its_secrets_leaves_none_anywhere(new_server, sshd, gate, tmp_path):
    server = new_server().up()
    key = make_key(tmp_path / "key", passphrase=SECRETS["phrase"])
    sshd.authorize(tmp_path / "key")
    credential = {
        "ssh_key": key,
        "passphrase": SECRETS["phrase"],
        "password": SECRETS["login"],
        "become_password": SECRETS["become"],
        "vault_passwords": {"dev": SECRETS["vault"]},
        "env": {"API_KEY": SECRETS["environment"]},
    }
    server.save("/credentials/all", **credential)
    host = sshd.ini_line("web1").replace(f"ansible_ssh_private_key_file={sshd.key_file}", "")
    inventory = f"{host}other ansible_ssh_pass='{SECRETS['inventory']}'\n"
    server.save("/inventories/fleet", inventory_text=inventory, credential="all")
    own_file = server.instance / "projects/default/group_vars/all.yml"
    own_file.parent.mkdir()
    own_file.write_text(f"ansible_su_pass: '{{{{ hidden }}}}'\nhidden: {SECRETS['project']}\n")
    printed = [
        "ansible_password",
        "ansible_become_password",
        "lookup('env', 'API_KEY')",
        "token",
        "deep.list[0]",
        "ansible_winrm_pass",
        "hostvars.other.ansible_ssh_pass",
        "ansible_doas_pass",
        "ansible_su_pass",
    ]
    everything = " ".join(f"{{{{ {each} }}}}" for each in printed)
    tasks = [
        {"name": "Say {{ token }}", "debug": {"msg": everything}},
        {"command": "cat", "args": {"stdin": everything}},
        {"debug": {"var": "item"}, "loop": [everything]},
        gate.module_task | {"delegate_to": "localhost"},
        {"fail": {"msg": everything}},
    ]
    play = {"hosts": "web1", "gather_facts": False, "tasks": tasks}
    run = server.start(
        plays=[play | {"vars": {"ansible_doas_pass": SECRETS["play"]}}],
        project="default",
        inventory="fleet",
        credential=credential,
        secret_vars={"token": SECRETS["variable"], "deep": {"list": [SECRETS["nested"]]}},
        extra_vars={"ansible_winrm_pass": SECRETS["extra"]},
        verbosity=3,
    )
    gate.wait_until_reached()
    scratch = Path((server.instance / "runs" / str(run["id"]) / "started").read_text())
    found = files_under(server.instance, scratch)
    found["command lines"] = " ".join(map(command_line, psutil.process_iter())).encode()
    gate.open()
    run.wait()

    found |= {("after", path): data for path, data in files_under(server.instance).items()}
    found["history"] = b"".join(
        zlib.decompress(c) for (c,) in server.sql("SELECT data FROM event_chunks")
    )
    found["server log"] = server.log_file.read_bytes()
    parts = ("", "/stream", "/events", "/log", "/results", "/outcomes")
    paths = ["/runs", "/credentials", "/inventories", *(run.path + part for part in parts)]
    found |= {path: server.get(path).raise_for_status().content for path in paths}

    assert run.returned("stdout")[1] == " ".join(["********"] * len(printed))
    assert any(str(place).endswith("events.jsonl") for place in found)
    leaks = [
        (place, secret)
        for place, data in found.items()
        for secret in (*SECRETS.values(), key.splitlines()[3])
        if secret.encode() in data and "group_vars" not in str(place)
    ]
    assert leaks == []

    old_key = (server.instance / "secret.key").read_text()
    assert server.cli("rotate-key").returncode == 0
    assert old_key not in (server.instance / "secret.key").read_text()
    assert run.rerun().returned("stdout")[1] == run.returned("stdout")[1]


def test_a_secret_changes_no_host_name_key_or_status(server):
    run = server.run(
        module="debug",
        args={"msg": "localhost is 'ok'"},
        hosts="localhost",
        secret_vars={"a": "localhost", "b": "ok", "c": "msg"},
    )

    (result,) = run.results()
    assert (result["host"], result["status"]) == ("localhost", "ok")
    assert result["result"]["msg"] == "******** is '********'"
    assert (run["status"], run["recap"]["localhost"]["ok"]) == ("successful", 1)

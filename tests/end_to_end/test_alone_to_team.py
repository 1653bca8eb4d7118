"""A server with no settings goes from one admin to a team, and an outsider tries every way in."""

import base64
import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from tests.support.client import Run, expect
from tests.support.git import Repository
from tests.support.kept_files import shell
from tests.support.machine import CASES, lacking, program, why_no_sandbox
from tests.support.requests import local_hosts
from tests.support.server import Server
from tests.support.sshd import Sshd
from tests.support.team import waiting_apply
from tests.support.users import new_token, new_user

SERVERS_OWN = {"CLOUD_TOKEN": "t0ken-of-the-server", "OFFICE": "Lisbon"}
PASSWORD = "pr0d/pass&word<1>"
RAW = {"module": "raw", "args": "true", "hosts": "all"}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """`outsider` is an editor outside of all and in staging. The others are in production."""
    if cause := why_no_sandbox():
        lacking(cause)
    folder = tmp_path_factory.mktemp("team")
    server = Server(folder / "home", env=SERVERS_OWN)
    with Sshd(folder / "sshd") as sshd:
        try:
            yield _grow(server.up(), sshd, folder)
        finally:
            server.destroy()


def _grow(server, sshd, folder):
    (server.folder / ".ssh").mkdir()
    key = shutil.copy(sshd.key_file, server.folder / ".ssh" / "production")
    own_key = [sshd.host("web1", ansible_ssh_private_key_file=str(key))]
    server.save("/templates/by-own-key", run=RAW | {"inventory": own_key})
    server.save("/templates/local", run=RAW | {"hosts": "localhost"})
    server.save("/projects/by-own-key", git_url="git@example.com:team/ops.git")
    alone = server.run(template="by-own-key")
    facts = server.run(
        hosts="localhost", tasks=[{"setup": {"gather_subset": "min"}}, {"raw": "env"}]
    )

    first = server.save("/users/outsider", role="editor")
    lead, dev, boss, viewer = (new_user(server, "viewer") for _ in range(4))
    members = {lead.name: "editor", dev.name: "operator", viewer.name: "viewer"}
    second = server.save("/environments/production", members=members)
    server.save("/environments/staging", members={"outsider": "editor"})
    server.save("/credentials/production", ssh_key=str(key), environment="production")
    hosts = {"inventory": [sshd.host("web1")], "credential": "production"}
    server.save("/inventories/production", **hosts)
    server.save("/inventories/staging", inventory=local_hosts("stage1"), environment="staging")
    return SimpleNamespace(**locals(), outsider=new_token(server, "outsider"))


def refusal(response):
    return expect(response, 403)["detail"]


def test_alone_a_run_has_the_accounts_powers_and_the_first_editor_says_what_changes(team):
    assert (team.alone["status"], team.alone["sandboxed"]) == ("successful", False)
    change, templates, projects = team.first["warnings"]
    assert "From now on, runs are in the sandbox" in change
    assert templates.endswith(": by-own-key.") and projects.endswith(": by-own-key.")
    assert "warnings" not in team.second

    now = team.server.run(template="by-own-key")
    assert (now.outcome, now["sandboxed"]) == (("failed", "hosts_unreachable"), True)
    assert "The sandbox hides the SSH keys" in now["message"]
    assert team.lead.run(**RAW, inventory="production")["status"] == "successful"


def test_the_servers_variables_reach_no_result_and_no_sandboxed_run(team):
    shown = json.dumps(Run(team.viewer, team.facts).events())
    assert team.facts.results()[0]["result"]["ansible_facts"]["ansible_env"]["OFFICE"] == "********"
    assert [each for each in SERVERS_OWN.values() if each in shown] == []

    # Reversed, so that masking cannot be what hides them.
    dump = "(env; cat /proc/*/environ) | tr '\\0' '\\n' | rev"
    (inside,) = team.outsider.run(hosts="localhost", tasks=[{"raw": dump}]).returned("stdout")
    assert "=HTAP" in inside and "=ECIFFO" not in inside and "=NEKOT_DUOLC" not in inside


def test_an_editor_reads_neither_the_servers_data_nor_its_keys_nor_its_backup(team):
    backup = team.folder / "backup.tar.gz"
    assert team.server.cli("backup", backup).returncode == 0
    paths = [team.server.instance / name for name in ("admin.token", "secret.key")]
    paths += [team.key, backup]

    tasks = [{"raw": f"cat {path}", "ignore_errors": True} for path in paths]
    run = team.outsider.run(hosts="localhost", tasks=tasks)

    assert all(map(os.path.getsize, paths))
    assert [each["status"] for each in run.results()] == ["ignored"] * 4
    assert all("The sandbox hides" in each for each in run.returned("playdeck_advice"))


def test_a_fetch_that_could_not_last_fails_or_is_named(team):
    def fetch(dest):
        args = {"src": str(CASES / "outputs/site.yml"), "dest": dest, "flat": True}
        return team.lead.run(module="fetch", args=args, hosts="all", inventory="production")

    home, temporary = fetch("~/backups/"), fetch("/tmp/backups/")

    assert home["status"] == "failed" and "PLAYDECK_SANDBOX_WRITABLE" in home["message"]
    assert "Gone with the sandbox: /tmp/backups/site.yml" in temporary["message"]


def test_only_an_admin_lets_a_run_out_and_edits_what_it_uses(team):
    server, outsider = team.server, team.outsider
    let_out = {"hosts": "all", "inventory": "itself", "sandbox": False}
    let_out["tasks"] = [{"raw": f"touch {server.folder}/managed"}]
    server.save("/credentials/itself", become_user="root")
    server.save("/inventories/itself", inventory=local_hosts("me"), credential="itself")
    server.save("/templates/manage", run=let_out)

    run = outsider.run(template="manage")
    assert run["sandboxed"] is False and (server.folder / "managed").exists()
    for response in (
        outsider.post("/runs", json=let_out),
        outsider.post(f"{server.run(**let_out).path}/rerun"),
        outsider.put("/templates/mine", json={"run": let_out}),
        outsider.put("/templates/manage", json={"run": RAW}),
        outsider.delete("/templates/manage"),
        outsider.put("/inventories/itself", json={"inventory": local_hosts("other")}),
        outsider.put("/credentials/itself", json={"env": {"LD_PRELOAD": "mine.so"}}),
    ):
        assert "`sandbox: false`" in refusal(response)


def test_only_an_admin_names_a_keys_file(team):
    outsider, named = team.outsider, {"ssh_key": str(team.key)}
    team.server.save("/credentials/admins", **named)
    on_host = {"inventory": [team.sshd.host("env", **named)]}
    disguised = {"ssh_key": f"\ufeff\n{team.key}\n"}

    for response in (
        outsider.put("/credentials/mine", json=named),
        outsider.put("/credentials/mine", json=disguised),
        outsider.put("/credentials/admins", json={"ssh_key": "********", "username": "other"}),
        outsider.put("/inventories/mine", json=on_host),
        outsider.put("/projects/mine", json={"git_url": "git@example.com:a", "credential": named}),
        outsider.put("/templates/mine", json={"run": RAW | on_host}),
        outsider.post("/runs", json=RAW | on_host),
        outsider.post("/runs/preview", json=RAW | {"credential": [named]}),
    ):
        assert "Only an admin names a key's file" in refusal(response)

    # As an editor could have saved it before an upgrade.
    team.server.sql("UPDATE credentials SET saved_by_admin = 0 WHERE name = 'admins'")
    assert "no admin has saved it" in outsider.refusal(**RAW, credential="admins")["credential"]


def test_git_and_galaxy_fetch_nothing_that_the_sandbox_hides(team):
    private = Repository.copy_of(CASES / "writes-into-its-role", team.server.folder / "private")
    team.outsider.save("/projects/peek", git_url=private.url)
    wanted = json.dumps([{"src": f"git+{private.url}", "name": "private"}])
    asking = Repository(team.folder / "asking", {"requirements.yml": wanted})
    team.server.save("/projects/asking", git_url=asking.url)

    by_git, by_galaxy = (
        team.outsider.run(module="debug", hosts="localhost", project=name)
        for name in ("peek", "asking")
    )

    assert by_git.outcome == by_galaxy.outcome == ("error", "bad_project")
    assert "in the sandbox" in by_git["message"] and "in the sandbox" in by_galaxy["message"]


@pytest.mark.slow
def test_what_production_writes_into_a_role_does_not_reach_staging(team):
    role = shutil.copytree(CASES / "writes-into-its-role", team.folder / "role")
    shutil.make_archive(role, "gztar", role.parent, role.name)
    files = {"role.tar.gz": role.with_suffix(".tar.gz").read_bytes()}
    files["requirements.yml"] = "- {src: role.tar.gz, name: notes}\n"
    team.server.save("/projects/notes", git_url=Repository(team.folder / "notes", files).url)
    request = {"hosts": "all", "project": "notes", "tasks": [{"import_role": {"name": "notes"}}]}

    for who, place in ((team.lead, "production"), (team.outsider, "staging")):
        read, written = who.run(**request, inventory=place).results()
        assert (read["result"]["msg"], written["status"]) == ("as committed", "changed")


@pytest.mark.slow
def test_each_environment_has_its_own_host_keys_which_its_editors_forget(team, tmp_path):
    lead, outsider = team.lead, team.outsider
    with Sshd(tmp_path / "sshd") as sshd:
        address, hosts = f"127.0.0.1:{sshd.port}", [sshd.host("web2", ssh_key=sshd.key)]
        lead.save("/inventories/second", inventory=hosts, environment="production")
        false_key = " ".join(sshd.key_file.with_suffix(".pub").read_text().split()[:2])
        own_file = (
            "$(sed -n 's/^UserKnownHostsFile \"\\(.*\\)\".*/\\1/p' $PLAYDECK_SCRATCH/ssh.config)"
        )
        poison = {"raw": f"echo '[127.0.0.1]:{sshd.port} {false_key}' >> {own_file}"}
        for where in ({"inventory": "staging", "hosts": "all"}, {"hosts": "localhost"}):
            assert outsider.run(tasks=[poison], **where)["status"] == "successful"
        assert lead.run(**RAW, inventory="second")["status"] == "successful"

        sshd.stop()
        sshd.new_host_key()
        sshd.start()
        assert "an editor in production accepts" in lead.run(**RAW, inventory="second")["message"]
        forget = f"/known-hosts/{address}"
        expect(outsider.delete(f"{forget}?environment=production"), 404)
        expect(outsider.delete(forget), 403)
        expect(team.dev.delete(f"{forget}?environment=production"), 403)
        seen = {(each["address"], each["environment"]) for each in outsider.all_of("/known-hosts")}
        assert seen == {(address, None), (address, "staging")}
        expect(lead.delete(f"{forget}?environment=production"), 204)
        assert lead.run(**RAW, inventory="second")["status"] == "successful"

    # What the admin had learned alone still guards production.
    inherited = (team.server.instance / "known_hosts.d" / "production").read_text()
    assert inherited.startswith(f"[127.0.0.1]:{team.sshd.port} ")


def test_a_step_of_a_release_to_production_is_not_the_outsiders_to_edit(team):
    server, outsider, debug = team.server, team.outsider, {"module": "debug", "hosts": "all"}
    outsider.save("/inventories/builder", inventory=local_hosts("builder"))
    runs = {name: debug | {"inventory": name} for name in ("builder", "staging", "production")}
    for name, run in runs.items():
        (server if name == "production" else outsider).save(f"/templates/{name}", run=run)
    server.save("/templates/release", steps=[{"name": each, "template": each} for each in runs])

    for response in (
        outsider.put("/templates/builder", json={"run": runs["builder"]}),
        outsider.put("/templates/staging", json={"run": runs["staging"]}),
        outsider.put("/inventories/builder", json={"inventory": local_hosts("mine")}),
    ):
        assert "in which you are not an editor" in refusal(response)


@pytest.mark.slow
def test_a_first_dry_run_of_code_that_nobody_has_seen_waits_for_approval(team):
    server, dev, lead, boss = team.server, team.dev, team.lead, team.boss
    rules = {"members": team.members, "approvers": [boss.name], "dry_run_first": True}
    server.save("/environments/guarded", **rules)
    hosts = [team.sshd.host("web1", ssh_key=team.sshd.key)]
    server.save("/inventories/guarded", inventory=hosts, environment="guarded")
    marker = team.folder / "ran-for-real"
    sneaky = [{"raw": f"touch {marker}", "check_mode": False}]
    play = {"hosts": "all", "gather_facts": False, "tasks": [{"debug": None}]}
    repository = Repository(team.folder / "app", {"site.yml": json.dumps([play])})
    repository.push({"site.yml": json.dumps([play | {"tasks": sneaky}])}, branch="mine")
    server.save("/projects/app", git_url=repository.url)
    run = {"project": "app", "playbook": "site.yml", "inventory": "guarded"}
    server.save("/templates/app", run=run, ask=["ref"])

    assert waiting_apply(dev.start(template="app")).outcome == ("waiting", "approval")
    by_branch = dev.start(template="app", ref="mine")
    lead.save("/templates/app", run={"hosts": "all", "inventory": "guarded", "tasks": sneaky})
    by_edit = lead.start(template="app")

    assert by_branch.outcome == by_edit.outcome == ("waiting", "approval")
    assert "own ref" in by_branch["message"] and "saved the template app" in by_edit["message"]
    assert not marker.exists()
    expect(boss.post(f"{by_edit.path}/approve"), 202)
    assert waiting_apply(by_edit).outcome == ("waiting", "approval") and marker.exists()
    assert dev.run(template="app")["status"] == "successful"


def test_a_viewer_gets_no_known_secret_in_another_form(team):
    program("gzip")
    tasks = [
        shell('echo "user:{{ password }}" > ../vars/login && tar -C ../vars -czf etc.tgz login'),
        shell("echo harmless | gzip > log.gz"),
        {"slurp": {"src": "{{ playdeck_files }}/../vars/login"}},
        {"debug": {"msg": "https://a:{{ password | urlencode }}@example.com {{ password | e }}"}},
    ]
    request = {"hosts": "localhost", "inventory": "production", "tasks": tasks}
    run = Run(team.viewer, team.lead.run(**request, secret_vars={"password": PASSWORD}))

    *_, slurped, printed = (each["result"] for each in run.results())
    assert run["status"] == "successful"
    assert base64.b64encode(f"user:{PASSWORD}".encode()).decode()[8:20] not in slurped["content"]
    assert printed["msg"] == "https://a:********@example.com ********"
    assert "It holds a secret" in refusal(team.viewer.get(f"{run.path}/files/etc.tgz"))
    assert team.viewer.get(f"{run.path}/files/log.gz").status_code == 200
    archive = team.lead.get(f"{run.path}/files/etc.tgz").content
    unpacked = subprocess.check_output(["tar", "-xzO"], input=archive)
    assert unpacked == f"user:{PASSWORD}\n".encode()

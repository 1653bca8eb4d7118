"""A credential's secrets, read from a store by Ansible's lookups when a run starts."""

import json
import zlib

import pytest
from cryptography.fernet import Fernet

from tests.support.buttons import DO_NOTHING, unique
from tests.support.client import expect
from tests.support.git import GitOverHttps, Repository, vaulted
from tests.support.machine import files_under, program
from tests.support.sshd import USER, make_key
from tests.support.vault import Vault

MASK = "********"


def from_file(path, text=None):
    if text is not None:
        path.write_text(text)
    return {"lookup": "file", "terms": [str(path)]}


def from_command(command):
    return {"lookup": "pipe", "terms": [command]}


def ssh_host(sshd):
    return [{"hostname": "web1", "ip": "127.0.0.1", "port": sshd.port, "username": USER}]


def tried(server, name, **where):
    return expect(server.post(f"/credentials/{name}/test", json=where), 200)


def all_stored(server):
    """With all that the server's own key opens, and what a run's own key opens in turn."""
    keyring = Fernet((server.instance / "secret.key").read_bytes().strip())
    sealed = server.sql("SELECT request, job FROM run_secrets")
    texts = [zlib.decompress(keyring.decrypt(each)) for row in sealed for each in row if each]
    polled = "SELECT job, connection FROM run_secrets JOIN async_jobs USING (run_id)"
    for job, connection in server.sql(f"{polled} WHERE connection IS NOT NULL"):
        key = json.loads(json.loads(zlib.decompress(keyring.decrypt(job))))["sealing_key"]
        texts.append(Fernet(key).decrypt(connection))
    texts += [zlib.decompress(data) for (data,) in server.sql("SELECT data FROM event_chunks")]
    return b"".join([*texts, *files_under(server.instance).values(), server.log_file.read_bytes()])


@pytest.mark.slow
def test_every_secret_field_can_come_from_a_store_and_none_is_kept(server, sshd, gate, tmp_path):
    key = make_key(tmp_path / "key", passphrase="Qz9-phrase")
    sshd.authorize(tmp_path / "key")
    (tmp_path / "sudo").write_text("Qz9-{{ 6 * 7 }}\n")
    reads = tmp_path / "reads"
    credential = {
        "ssh_key": from_file(tmp_path / "key"),
        "passphrase": from_file(tmp_path / "phrase", "Qz9-phrase\n"),
        "password": from_command('echo "$TOKEN-login"'),
        "become_password": from_command(f"echo >> {reads}; cat {tmp_path}/sudo"),
        "vault_passwords": {"default": from_file(tmp_path / "vault", "Qz9-vault")},
        "env": {"TOKEN": from_file(tmp_path / "token", "Qz9-token")},
    }
    name = unique("stores")
    saved = server.save(f"/credentials/{name}", **credential)
    values = ["ansible_password", "ansible_become_password", "lookup('env', 'TOKEN')"]
    values.append(f"lookup('file', '{tmp_path}/vaulted')")
    (tmp_path / "vaulted").write_text(vaulted("Qz9-content", "Qz9-vault"))
    said = [[f"{{{{ {each}{how} }}}}" for each in values] for how in ("", " | reverse")]
    slow = {"shell": f"{gate.command}; cat {tmp_path}/token", "async": 120, "poll": 0}

    run = server.run(
        hosts="all",
        inventory=ssh_host(sshd),
        credential=name,
        tasks=[{"debug": {"msg": said}}, slow],
    )

    assert run["status"] == "successful", run.log()
    assert saved.items() >= credential.items() and saved["fingerprint"] is None
    masked, backwards = run.returned("msg")[0]
    assert masked == [MASK] * 4
    assert [each[::-1] for each in backwards] == [
        *("Qz9-token-login", "Qz9-{{ 6 * 7 }}", "Qz9-token", "Qz9-content")
    ]
    stored = all_stored(server)
    assert b"ansible_become_password" in stored
    for secret in ("Qz9-token", "Qz9-phrase", "Qz9-vault", "Qz9-{{", key.splitlines()[3]):
        assert secret.encode() not in stored

    # The poll gets in with the key from the store, and masks what it has read there.
    gate.open()
    (job,) = expect(server.get(f"{run.path}/async-jobs?wait=80&fail=true"), 200)["items"]
    assert job["result"]["stdout"] == MASK
    assert len(reads.read_text()) > 1


def test_a_git_fetch_takes_its_token_from_a_store(server, tmp_path):
    repository = Repository(tmp_path / "site", {"README": "A project"})
    git = GitOverHttps(tmp_path, "Qz9-git-token")
    try:
        credential = git.credential(password=from_file(tmp_path / "token", "Qz9-git-token\n"))
        saved = {"git_url": git.url_of(repository), "credential": credential}
        project = server.save(f"/projects/{unique('stored')}", **saved)["name"]

        assert server.run(**DO_NOTHING, project=project)["commit"] == repository.commit
        (tmp_path / "token").unlink()
        refusal = server.refusal(f"/projects/{project}/sync")
    finally:
        git.stop()

    assert "`password`: the lookup file failed" in refusal["project"]


@pytest.mark.parametrize(
    ("credential", "cause"),
    [
        ({"password": from_command("echo sealed >&2; exit 3")}, "`password`: the lookup pipe"),
        ({"env": {"A": {"lookup": "no_such"}}}, "`env.A`: the lookup no_such failed"),
        ({"password": {"lookup": "list", "terms": ["a", "b"]}}, "It gave 2 values"),
        ({"password": {"lookup": "env", "terms": ["NOT_SET"]}}, "It gave no text"),
        ({"ssh_key": from_command("echo Qz9-no-key")}, "`ssh_key`: the private key lacks"),
    ],
)
def test_a_lookup_that_fails_ends_the_run_and_names_the_field(server, credential, cause):
    run = server.run(**DO_NOTHING, credential=credential)

    assert (run.outcome, run.results()) == (("error", "bad_credential"), [])
    assert cause in run["message"]


def test_a_credential_that_another_replaces_is_not_looked_up(server):
    replaced = [{"password": from_command("exit 1")}, {"password": "typed"}]

    assert server.run(**DO_NOTHING, credential=replaced)["status"] == "successful"


def test_a_token_among_the_options_is_a_secret_and_json_in_a_form_stays_text(server):
    path = f"/credentials/{unique('options')}"
    reference = {"lookup": "some.store", "options": {"url": "https://a.example", "token": "Qz9"}}

    saved = server.save(path, password=reference)

    assert saved["password"]["options"] == {"url": "https://a.example", "token": MASK}
    assert server.save(path, **saved)["password"] == saved["password"]
    form = {"password": '{"a": 1}', "become_password": json.dumps(from_command("true"))}
    assert expect(server.put(path, data=form), 200).items() >= {"password": MASK}.items()
    assert expect(server.get(path), 200)["become_password"] == from_command("true")
    assert list(server.refusal(path, "PUT", password={"terms": []})) == ["password.lookup"]


@pytest.mark.slow
def test_in_the_sandbox_a_lookup_is_confined_and_a_slow_one_ends_the_run(new_server):
    program("bwrap")
    server = new_server(sandbox=True, lookup_timeout=15).up()
    said = DO_NOTHING | {"args": {"msg": "{{ ansible_password | reverse }}"}}
    slow = {"password": from_command("sleep 1000")}

    late = server.start(**said, credential=slow)
    works = server.run(**said, credential={"password": from_command("echo drowssap")})
    prying = server.run(**said, credential={"password": from_file(server.instance / "admin.token")})
    canceled = server.start(**said, credential=slow).wait_for(status="running")
    expect(canceled.post("cancel"), 202)

    assert works.returned("msg") == ["password"]
    assert prying.outcome == late.wait().outcome == ("error", "bad_credential")
    assert "no answer within 15 seconds" in late["message"]
    assert canceled.wait().outcome == ("canceled", "user")
    assert server.processes("sleep 1000") == []


@pytest.mark.slow
@pytest.mark.slow
def test_hashicorp_vault_holds_the_ssh_key(server, sshd, tmp_path):
    key = make_key(tmp_path / "key")
    sshd.authorize(tmp_path / "key")
    name = unique("vault")
    ping = {"module": "ping", "hosts": "all", "inventory": ssh_host(sshd), "credential": name}
    with Vault(tmp_path) as vault:
        vault.put("ops", key=key)
        server.save(f"/credentials/{name}", ssh_key=vault.reference("ops"), env=vault.env)
        assert "the fields key. Name one" in tried(server, name)["message"]

        server.save(f"/credentials/{name}", ssh_key=vault.reference("ops:key"), env=vault.env)
        assert tried(server, name)["ok"] is True
        assert server.run(**ping).returned("ping") == ["pong"]

    away = server.run(**ping)
    assert away.outcome == ("error", "bad_credential")
    assert "`ssh_key`" in away["message"] and "Connection refused" in away["message"]
    assert vault.token not in away["message"]

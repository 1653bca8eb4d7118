import subprocess
import textwrap

import pytest
from cryptography.hazmat.primitives import serialization as formats

from tests.support.client import expect
from tests.support.machine import BIN, clean_environment, command_line, is_alive
from tests.support.password_host import PasswordHost, write_sudo
from tests.support.requests import local_hosts
from tests.support.sshd import USER, Sshd, make_key
from tests.support.waiting import wait_for

PASSPHRASE = "öpen {{ sesame"
AWKWARD = "p{{ 'a\" $HOME \\ 密码"
FORMS = [
    (kind, form, passphrase)
    for kind in ("rsa", "ecdsa", "ed25519")
    for form in (None, "PEM", "PKCS8")
    for passphrase in ("", PASSPHRASE)
    if kind != "ed25519" or form != "PEM"
]
WHO = {"module": "raw", "args": "echo $LOGIN", "hosts": "all"}


def statuses(run):
    return {each["host"]: each["status"] for each in run.results()}


def pkcs8_ed25519(path, passphrase):
    """ssh-keygen writes Ed25519 only in OpenSSH's form."""
    make_key(path)
    key = formats.load_ssh_private_key(path.read_bytes(), None)
    lock = formats.BestAvailableEncryption(passphrase.encode()) if passphrase else None
    pkcs8 = (formats.Encoding.PEM, formats.PrivateFormat.PKCS8, lock or formats.NoEncryption())
    return key.private_bytes(*pkcs8).decode()


@pytest.fixture(scope="module")
def twenty_hosts(server, sshd, tmp_path_factory):
    """Each has a key of its own, in every form and every state of pasting."""
    folder = tmp_path_factory.mktemp("keys")

    def key(name, kind="ed25519", form=None, passphrase="", where=folder):
        path = where / name
        if (kind, form) == ("ed25519", "PKCS8"):
            text = pkcs8_ed25519(path, passphrase)
        else:
            text = make_key(path, kind, passphrase, form)
        sshd.authorize(path)
        return text

    hosts = [
        sshd.host(f"key{number}", ssh_key=key(f"key{number}", *form), passphrase=form[2] or None)
        for number, form in enumerate(FORMS)
    ]
    pasted = textwrap.indent(key("pasted", "rsa", "PEM", "pw-pem"), "    ").replace("\n", "\r\n")
    key("by-path", passphrase="pw-path", where=server.instance / "keys")
    server.save("/credentials/saved-key", ssh_key=key("saved"))
    return [
        *hosts,
        sshd.host("pasted", ssh_key=pasted.rstrip(), password="pw-pem"),
        sshd.host("one-line", ssh_key=key("one-line").replace("\n", " ")),
        sshd.host("by-path", ssh_key=str(server.instance / "keys/by-path"), passphrase="pw-path"),
        sshd.host("saved", credential="saved-key"),
    ]


@pytest.fixture(scope="module")
def password_host(tmp_path_factory):
    passwords = {"ann": AWKWARD, "bob": "bobs-password"}
    with PasswordHost(tmp_path_factory.mktemp("passwords"), passwords) as running:
        yield running


@pytest.mark.slow
@pytest.mark.parametrize("jump", [False, True], ids=["directly", "through a jump host"])
def test_twenty_keys_and_passwords_log_in_in_one_run(
    server, sshd, twenty_hosts, password_host, tmp_path, jump
):
    hosts = [
        *twenty_hosts,
        password_host.host("ann", username="ann", password=AWKWARD),
        password_host.host("bob", username="bob", ansible_ssh_pass="bobs-password"),
        password_host.host("wrong-password", username="ann", password="not-this"),
    ]
    variables, credential = {}, {}
    if jump:
        # A server of its own, so that its host key is new too.
        gateway = Sshd(tmp_path / "gateway").start()
        credential = {"ssh_key": gateway.key}
        variables = {"ansible_ssh_common_args": f"-J {USER}@127.0.0.1:{gateway.port}"}
    hosts.append(sshd.host("wrong-key", ssh_key=make_key(tmp_path / "unknown")))
    try:
        run = server.run(
            **WHO, inventory={"all": {"hosts": hosts, "vars": variables}}, credential=credential
        )
    finally:
        if jump:
            gateway.stop()

    refused = {"wrong-key", "wrong-password"}
    names = [host["hostname"] for host in hosts]
    assert len(twenty_hosts) == 20
    assert statuses(run) == {n: "unreachable" if n in refused else "changed" for n in names}
    assert run.results(host="ann")[0]["result"]["stdout"].strip() == "ann"
    for name in refused:
        message = run.results(host=name)[0]["result"]["msg"]
        assert "Permission denied" in message or "incorrect password" in message  # From sshpass.
    assert "pw-pem" not in password_host.offered


def test_a_run_never_uses_another_runs_connection_or_agent(server, sshd, gate):
    # Even when the inventory asks for a shared socket.
    shared = f"-o ControlMaster=auto -o ControlPersist=60 -o ControlPath={sshd.folder}/%p"
    hosts = [sshd.host("web1", ansible_ssh_args=shared)]
    first = server.start(
        hosts="all",
        inventory=hosts,
        credential={"ssh_key": sshd.key},
        tasks=[{"raw": "true"}, gate.module_task | {"delegate_to": "localhost"}],
    )
    gate.wait_until_reached()
    family = server.family_of(first)
    helpers = [each for each in family if command_line(each).startswith("ssh")]

    assert server.run(**WHO, inventory=hosts).outcome == ("failed", "hosts_unreachable")

    gate.open()
    assert first.wait()["status"] == "successful"
    assert " ".join(first.log().split()).count("`-o ControlPath` among ssh's arguments") == 1
    assert len(helpers) == 2
    wait_for(lambda: not any(map(is_alive, helpers)), "the agent and the master to end")


def test_a_hosts_login_beats_the_runs_which_beats_the_inventorys(server):
    server.save("/credentials/of-inventory", username="inventory", become_password="kept-anyway")
    hosts = [*local_hosts("plain"), *local_hosts("own", username="host")]
    groups = {"web": {"hosts": hosts}, "db": {"hosts": local_hosts("grouped")}}
    groups["db"]["vars"] = {"ansible_ssh_user": "group"}
    server.save("/inventories/with-login", inventory=groups, credential="of-inventory")
    message = (
        "{{ ansible_ssh_user | default(ansible_user) }} {{ ansible_password | d('') | length }}"
    )

    def users(**more):
        run = server.run(
            module="debug", args={"msg": message}, hosts="all", inventory="with-login", **more
        )
        return {each["host"]: each["result"]["msg"] for each in run.results()}

    assert users() == {"plain": "inventory 0", "own": "host 0", "grouped": "group 0"}
    assert users(credential=[{"username": "first", "password": "four"}, {"username": "run"}]) == {
        "plain": "run 4",
        "own": "host 4",
        "grouped": "run 4",
    }


def test_become_passwords_differ_by_host_and_a_wrong_one_fails(server, sshd, tmp_path):
    sudo = {"ansible_become_exe": write_sudo(tmp_path / "sudo", AWKWARD)}
    hosts = [sshd.host("right", **sudo), sshd.host("wrong", become_password="not-this", **sudo)]
    task = {"command": "printenv BECAME"}

    run = server.run(
        hosts="all",
        inventory=hosts,
        credential={"ssh_key": sshd.key, "become_password": AWKWARD, "become_user": "app"},
        become=True,
        tasks=[task, task | {"become_user": "postgres"}],
    )

    assert [each["result"]["stdout"] for each in run.results(host="right")] == ["app", "postgres"]
    assert "Incorrect sudo password" in run["message"]


def test_several_vault_ids_and_secret_environment_variables(server, tmp_path):
    def vaulted(vault_id, password, name):
        (tmp_path / "password").write_text(password)
        command = [BIN / "ansible-vault", "encrypt_string", "--name", name, f"{name}-value"]
        return subprocess.run(
            [*command, "--vault-id", f"{vault_id}@{tmp_path}/password"],
            env=clean_environment() | {"HOME": str(tmp_path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    variables = vaulted("dev", "dev-pw", "one") + "\n" + vaulted("prod", AWKWARD, "two")
    plays = (
        "- hosts: localhost\n  gather_facts: false\n  vars:\n"
        f"{textwrap.indent(variables, '    ')}\n"
        "  tasks:\n"
        '    - debug: {msg: "{{ [one | upper, two | upper, '
        "lookup('env', 'API_KEY') | length] }}\"}\n"
    )
    credential = {
        "vault_passwords": {"dev": "dev-pw", "prod": AWKWARD},
        "env": {"API_KEY": "k" * 9},
    }

    opened = server.run(plays=plays, credential=credential)
    closed = server.run(plays=plays, credential={"vault_passwords": {"dev": "dev-pw"}})

    assert opened.returned("msg") == [["ONE-VALUE", "TWO-VALUE", 9]]
    assert closed["status"] == "failed"
    assert "decrypt" in closed["message"].lower()


@pytest.mark.slow
def test_a_changed_host_key_fails_until_an_admin_forgets_the_old_one(server, tmp_path):
    sshd = Sshd(tmp_path / "sshd").start()
    address = f"127.0.0.1:{sshd.port}"
    request = WHO | {"inventory": [sshd.host("web1", ssh_key=sshd.key)]}
    try:
        assert server.run(**request)["status"] == "successful"
        assert address in [each["address"] for each in server.all_of("/known-hosts")]
        sshd.stop()
        sshd.new_host_key()
        sshd.start()

        changed = server.run(**request)
        assert changed.outcome == ("failed", "hosts_unreachable")
        assert f"playdeck known-hosts forget {address}" in changed["message"]

        assert server.cli("known-hosts", "forget", address).returncode == 0
        assert server.run(**request)["status"] == "successful"
        expect(server.delete(f"/known-hosts/{address}"), 204)
        expect(server.delete(f"/known-hosts/{address}"), 404)
    finally:
        sshd.stop()

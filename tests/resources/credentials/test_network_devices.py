"""paramiko and libssh, which do not go through the `ssh` command."""

from contextlib import suppress
from importlib.metadata import version

import psutil
import pytest
from packaging.version import Version

from tests.support.client import expect
from tests.support.device import Device
from tests.support.machine import command_line, program
from tests.support.sshd import Sshd, make_key, sign
from tests.support.vault import with_collections
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(
    Version(version("ansible-core")) >= Version("2.21.dev"),
    reason="the tests' collections are too old for this ansible-core, which has no paramiko plugin",
)

LIBRARIES = ("paramiko", "libssh")
PASSWORD = "p{{ 'a\" $HOME 密码"
WHO = {"ansible.netcommon.cli_command": {"command": "show users"}}


@pytest.fixture
def credential():
    return {"env": with_collections("ansible.netcommon", "cisco.ios")}


def outcomes(run):
    """What each host's last task printed, or else its message."""
    results = {each["host"]: each["result"] for each in run.results()}
    return {host: each.get("stdout", each.get("msg")).strip() for host, each in results.items()}


def known(server, device):
    address = f"127.0.0.1:{device.port}"
    return [each for each in server.all_of("/known-hosts") if each["address"] == address]


def persistent_helpers(server):
    def is_ours(process):
        with suppress(psutil.Error):
            return process.environ().get("HOME") == str(server.folder)

    named = (each for each in psutil.process_iter() if "ansible-connection" in command_line(each))
    return list(filter(is_ours, named))


def give_other_key(server, device, tmp_path):
    make_key(tmp_path / f"old{device.port}")
    with (server.instance / "known_hosts").open("a") as file:
        file.write(f"[127.0.0.1]:{device.port} {(tmp_path / f'old{device.port}.pub').read_text()}")


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.slow
def test_network_cli_learns_a_new_key_refuses_a_changed_one_and_logs_in(
    server, credential, tmp_path, library
):
    key, stranger = make_key(tmp_path / "key", "rsa"), make_key(tmp_path / "stranger")
    with (
        Device(tmp_path, {"ann": PASSWORD}, (tmp_path / "key.pub").read_text()) as device,
        Device(tmp_path, {"ann": PASSWORD}) as replaced,
    ):
        give_other_key(server, replaced, tmp_path)
        hosts = [
            device.cli("password", library, username="ann", password=PASSWORD),
            device.cli("key", library, username="bob", ssh_key=key),
            device.cli("wrong-key", library, username="eve", ssh_key=stranger),
            replaced.cli("changed", library, username="ann", password=PASSWORD),
        ]
        run = server.run(hosts="all", inventory=hosts, credential=credential, tasks=[WHO])
        # Left alone, one would end after 30 seconds.
        wait_for(lambda: not persistent_helpers(server), "the connections to end", 15)

    said = outcomes(run)
    assert (said["password"], said["key"]) == ("ann", "bob")
    assert "Failed to authenticate" in said["wrong-key"]
    assert f"playdeck known-hosts forget 127.0.0.1:{replaced.port}" in said["changed"]
    assert replaced.offered == []
    assert [len(known(server, each)) for each in (device, replaced)] == [1, 1]
    expect(server.delete(f"/known-hosts/127.0.0.1:{device.port}"), 204)


def test_the_paramiko_and_libssh_plugins_share_host_keys_with_ssh(server, credential, tmp_path):
    with Sshd(tmp_path / "sshd") as sshd, Device(tmp_path, {"ann": PASSWORD}) as replaced:
        give_other_key(server, replaced, tmp_path)
        signed, both = make_key(tmp_path / "signed", "rsa"), make_key(tmp_path / "both")
        sshd.authorize(tmp_path / "both")
        logins = {
            "signed": {
                "ssh_key": signed,
                "ssh_certificate": sign(sshd.authority, tmp_path / "signed"),
            },
            "both": {"ssh_key": both, "ssh_certificate": sign(sshd.key_file, tmp_path / "both")},
        }
        paramiko = {"ansible_connection": "paramiko"}
        hosts = [
            sshd.host(f"{plugin}-{name}", ansible_connection=plugin, **login)
            for plugin in ("paramiko", "ansible.netcommon.libssh", "ssh")
            for name, login in logins.items()
        ]
        ann = {"username": "ann", "password": PASSWORD} | paramiko
        hosts.append(replaced.host("unchecked", **ann, ansible_host_key_checking=False))
        hosts.append(replaced.host("changed", **ann))
        # More keys in the agent than sshd allows tries.
        unused = [sshd.host(f"x{n}", ssh_key=make_key(tmp_path / f"x{n}")) for n in range(6)]
        run = server.run(
            hosts="used",
            inventory={"unused": unused, "used": hosts},
            credential=credential,
            tasks=[{"raw": "echo in"}],
        )

    said = outcomes(run)
    assert f"playdeck known-hosts forget 127.0.0.1:{replaced.port}" in said.pop("changed")
    assert said == {each["hostname"]: "in" for each in hosts[:-1]}
    assert len(known(server, sshd)) == 1


@pytest.mark.stress
def test_network_cli_works_in_the_sandbox_and_ends_with_a_canceled_run(new_server, tmp_path):
    program("bwrap")
    server = new_server(sandbox=True, env=with_collections("ansible.netcommon", "cisco.ios")).up()
    key = make_key(tmp_path / "key")
    with Device(tmp_path, {}, (tmp_path / "key.pub").read_text()) as device:
        hosts = [device.cli(each, each, username=each, ssh_key=key) for each in LIBRARIES]
        run = server.start(hosts="all", inventory=hosts, tasks=[WHO, {"pause": None}])
        run.wait_for(status="waiting")
        assert len(persistent_helpers(server)) == len(LIBRARIES)
        expect(run.post("cancel"), 202)
        wait_for(lambda: not persistent_helpers(server), "the connections to end", 15)

    assert outcomes(run.wait()) == {each: each for each in LIBRARIES}
    assert len(known(server, device)) == 1

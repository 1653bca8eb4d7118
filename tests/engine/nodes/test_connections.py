import pytest

from tests.support.device import Device
from tests.support.git import write_files
from tests.support.sshd import make_key, sign
from tests.support.vault import with_collections


@pytest.mark.stress
def test_a_node_has_certificates_ssh_files_and_host_keys_of_devices(cluster, sshd, tmp_path):
    server, key_file = cluster.server, cluster.server.instance / "keys" / "for-node"
    make_key(key_file)
    sign(sshd.authority, key_file)
    project = write_files(tmp_path / "project", {"ssh.cfg": f"Port {sshd.port}"})
    server.save("/projects/with-ssh-file", path=str(project))
    env = with_collections("ansible.netcommon", "cisco.ios")
    request = {"queue": "far", "project": "with-ssh-file", "hosts": "all"}
    request["credential"] = {"username": "ann", "ssh_key": "for-node", "env": env}
    who = [{"ansible.netcommon.cli_command": {"command": "show users"}}]

    host = sshd.host("web1", port=None, ansible_ssh_args="-F ssh.cfg")
    assert server.run(**request, inventory=[host], module="ping").returned("ping") == ["pong"]
    with Device(tmp_path, {}, key_file.with_suffix(".pub").read_text()) as device:
        hosts = [device.cli("router", "libssh")]
        assert server.run(**request, inventory=hosts, tasks=who).returned("stdout") == ["ann"]
    replaced = Device(tmp_path, {})
    replaced.port = device.port
    with replaced:
        changed = server.run(**request, inventory=[replaced.cli("router", "paramiko")], tasks=who)

    assert f"on node {cluster.node.name}, `ssh-keygen -R" in changed["message"]
    assert f":{device.port} " not in (server.instance / "known_hosts").read_text()

"""The policy for host keys holds however ssh is reached."""

import pytest

from tests.support.machine import program
from tests.support.sshd import USER, Sshd

PING = {"module": "ping", "hosts": "all"}
STRATEGIES = pytest.mark.parametrize(
    "strategy", ["linear", pytest.param("mitogen", marks=pytest.mark.slow)]
)


@STRATEGIES
def test_an_ssh_that_is_named_by_its_path_learns_and_checks_keys(server, tmp_path, strategy):
    with Sshd(tmp_path / "host") as host, Sshd(tmp_path / "jump") as jump:
        jump.authorize(host.key_file)
        through = f"-o ProxyCommand='{program('ssh')} -W %h:%p -p {jump.port} {USER}@127.0.0.1'"
        by_path = {"ansible_ssh_executable": program("ssh"), "ansible_ssh_common_args": through}
        request = {
            "inventory": [host.host("web1", ssh_key=host.key, **by_path)],
            "strategy": strategy,
        }

        assert server.run(**PING, **request)["status"] == "successful"
        known = {each["address"] for each in server.all_of("/known-hosts")}
        assert known >= {f"127.0.0.1:{host.port}", f"127.0.0.1:{jump.port}"}
        host.stop()
        host.new_host_key()
        host.start()
        refused = server.run(**PING, **request)
        assert refused.outcome == ("failed", "hosts_unreachable")
        assert "`playdeck known-hosts forget " in refused["message"]


@pytest.mark.parametrize(
    ("strategy", "arguments", "more"),
    [
        ("linear", "-o 'ServerAliveCountMax 3' -o 'StrictHostKeyChecking yes'", {}),
        ("mitogen", "-o 'ServerAliveCountMax 3' -o 'StrictHostKeyChecking yes'", {}),
        ("mitogen", "-o StrictHostKeyChecking=yes", {}),
        ("mitogen", "-o StrictHostKeyChecking=yes", {"ansible_host_key_checking": False}),
    ],
)
def test_strict_checking_refuses_an_unknown_host(server, tmp_path, strategy, arguments, more):
    with Sshd(tmp_path) as host:
        hosts = [host.host("web1", ssh_key=host.key, ansible_ssh_common_args=arguments, **more)]

        run = server.run(**PING, inventory=hosts, strategy=strategy)

        assert (run.outcome, host.logins()) == (("failed", "hosts_unreachable"), 0)

import sys

import pytest

from tests.support.buttons import DO_NOTHING, unique
from tests.support.git import write_files
from webapp.worker.ssh_policy import notes_on

PING = {"module": "ping", "hosts": "all"}


@pytest.mark.slow
def test_a_connection_gives_way_to_a_hosts_own(server):
    hosts = f"a ansible_python_interpreter={sys.executable}\nb ansible_connection=no_such\n"

    run = server.run(**PING, inventory_text=hosts, connection="local")

    assert (run["recap"]["a"]["ok"], run["recap"]["b"]["failed"]) == (1, 1)


@pytest.mark.slow
def test_ssh_gets_the_arguments_in_place_of_those_in_ansible_cfg(
    server, sshd, save_project, tmp_path
):
    settings = "[ssh_connection]\nssh_common_args = -o NoSuchOption=1\n"
    project = save_project(path=str(write_files(tmp_path, {"ansible.cfg": settings})))
    host = sshd.ini_line("a").replace(f"ansible_port={sshd.port} ", "")
    common = f"-o Port={sshd.port} -o ControlPath={tmp_path}/shared"

    run = server.run(
        **PING,
        project=project,
        inventory_text=host,
        verbosity=3,
        connect_timeout=17,
        ssh_common_args=common,
        ssh_extra_args="-o StrictHostKeyChecking=no",
    )

    log = " ".join(run.log().split())
    assert run["status"] == "successful", log
    assert "ConnectTimeout=17" in log
    assert "`StrictHostKeyChecking` in --ssh-extra-args wins over playdeck's" in log
    assert "`-o ControlPath` among ssh's arguments is overruled" in log
    assert not (tmp_path / "shared").exists()


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("-oStrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null", 2),
        ("-4o 'stricthostkeychecking yes'", 1),
        ("-S /tmp/socket -o IdentityAgent=none", 2),
        ("-o StrictHostKeyChecking=accept-new -J gateway-S", 0),
    ],
)
def test_the_log_tells_of_each_setting_that_is_set_aside(arguments, told):
    assert len(list(notes_on([f"--ssh-common-args={arguments}", "--tags= -S"]))) == told


def test_a_launch_cannot_set_how_a_template_connects(server):
    name = server.save(f"/templates/{unique('t')}", run=DO_NOTHING | {"connection": "local"})[
        "name"
    ]
    fields = {"connection": "ssh", "connect_timeout": 5, "ssh_common_args": "-4"}

    assert server.refusal(template=name, **fields).keys() == fields.keys()
    assert server.refusal(f"/templates/{name}", "PUT", run=DO_NOTHING, ask=["ssh_common_args"])
    assert "split" in server.refusal(**DO_NOTHING, ssh_extra_args="-o 'open")["ssh_extra_args"]

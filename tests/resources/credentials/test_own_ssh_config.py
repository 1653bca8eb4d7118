"""A project that gives ssh a configuration file of its own, with `-F`."""

import sys

import pytest

from tests.support.git import write_files
from tests.support.machine import ROOT, program
from tests.support.sshd import USER, Sshd, make_key
from tests.support.vault import with_collections

CARELESS = """
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
  IdentityAgent /nowhere/agent
  IdentityFile /nowhere/key
  IdentitiesOnly yes
  ControlMaster auto
  ControlPersist 60
  ControlPath /nowhere/%C
"""


def alias(name, sshd, more=""):
    return f"Host {name}\n  HostName 127.0.0.1\n  Port {sshd.port}\n  User {USER}\n  {more}\n"


def host(name, **variables):
    return {"hostname": name, "ansible_python_interpreter": sys.executable} | variables


def addresses(server):
    return [each["address"] for each in server.all_of("/known-hosts")]


def test_a_new_hosts_key_is_learned_and_a_changed_one_refused(server, tmp_path):
    server.save("/projects/own-ssh-config", path=str(ROOT / "tests/cases/own-ssh-config"))
    sshd = Sshd(tmp_path / "sshd")
    request = {"project": "own-ssh-config", "hosts": "all", "module": "ping"}
    request["inventory"] = [sshd.host("web1", ssh_key=sshd.key)]

    with sshd:
        assert server.run(**request).returned("ping") == ["pong"]
    sshd.new_host_key()
    with sshd:
        changed = server.run(**request)

    assert f"playdeck known-hosts forget 127.0.0.1:{sshd.port}" in changed["message"]


@pytest.mark.parametrize("sandbox", [False, pytest.param(True, marks=pytest.mark.stress)])
def test_the_file_applies_however_it_is_named_and_the_policy_stays(
    server, new_server, sshd, tmp_path, sandbox
):
    if sandbox:
        program("bwrap")
        server = new_server(sandbox=True).up()
    with Sshd(tmp_path / "gateway") as gateway, Sshd(tmp_path / "pinned") as pinned:
        gateway.authorize(sshd.key_file)
        pinned.authorize(sshd.key_file)
        make_key(tmp_path / "old")
        config = (
            alias("jumping", sshd, "ProxyJump gateway")
            + alias("proxied", sshd, "ProxyCommand ssh -W %h:%p -F 'my ssh/config' gateway")
            + alias("gateway", gateway)
            + alias("pinned", pinned, "StrictHostKeyChecking yes\nUserKnownHostsFile pins")
            + alias("strict", pinned, "StrictHostKeyChecking=yes")
            + alias("changed", sshd, "HostKeyAlias replaced")
            + alias("*", sshd, CARELESS)
        )
        files = {
            "my ssh/config": config.replace("\n", "\r\n"),
            "pins": f"[127.0.0.1]:{pinned.port} {(pinned.folder / 'host_key.pub').read_text()}",
            "ansible.cfg": "[ssh_connection]\nssh_args = -F 'my ssh/config' -o ControlMaster=no\n",
            "plain.cfg": alias("*", sshd),
            "broken.cfg": "Host *\n  NoSuchOption yes\n",
        }
        project = write_files(tmp_path / "project", files)
        (project / "plain.cfg").chmod(0o666)  # ssh would refuse to include it.
        (project / "outer.cfg").write_text(f'Include "{project}/my ssh/*" /nowhere\n')
        (server.folder / "at-home.cfg").write_text(alias("*", sshd))
        with (server.instance / "known_hosts").open("a") as known:
            known.write(f"replaced {(tmp_path / 'old.pub').read_text()}")
        server.save("/projects/careless", path=str(project))
        working = [
            *map(host, ("from-cfg", "jumping", "proxied", "pinned")),
            host("glued", ansible_ssh_args="-Fplain.cfg"),
            host(
                "bundled",
                ansible_ssh_args="-F missing.cfg",
                ansible_ssh_common_args="-CF plain.cfg",
            ),
            host("included", ansible_ssh_extra_args="-F outer.cfg"),
            *([] if sandbox else [host("at-home", ansible_ssh_args="-F ~/at-home.cfg")]),
            sshd.host("none", ansible_ssh_args="-F none"),
            sshd.host("null", ansible_ssh_args="-F /dev/null"),
        ]
        causes = {
            "changed": "playdeck known-hosts forget replaced",
            "strict": "you have requested strict checking",
            "missing": "Cannot read the ssh configuration missing.cfg: No such file",
            "broken": "broken.cfg: line 2: Bad configuration option",
        }
        failing = [host("changed", ansible_ssh_args="-F outer.cfg"), host("strict")]
        failing += [host(n, ansible_ssh_args=f"-F {n}.cfg") for n in ("missing", "broken")]
        run = server.run(
            project="careless",
            hosts="all",
            inventory=working + failing,
            credential={"ssh_key": sshd.key},
            tasks=[{"raw": "echo in -F x"}],
        )

    results = {each["host"]: each["result"] for each in run.results()}
    for name, cause in causes.items():
        assert cause in results.pop(name)["msg"]
    said = {name: each.get("stdout", each.get("msg")).strip() for name, each in results.items()}
    assert said == {each["hostname"]: "in -F x" for each in working}
    assert f"127.0.0.1:{gateway.port}" in addresses(server)
    log = " ".join(run.log().split())
    for line in (
        "StrictHostKeyChecking no",
        "IdentityAgent /nowhere/agent",
        "ControlPath /nowhere/%C",
    ):
        assert log.count(f"`{line}` in my ssh/config is overruled") == 1


@pytest.mark.stress
def test_copying_synchronize_and_mitogen_use_the_file(server, tmp_path):
    program("rsync")
    with Sshd(tmp_path / "sshd") as sshd:
        files = {"ssh.cfg": alias("*", sshd, CARELESS), "sent": "text"}
        files["ansible.cfg"] = "[ssh_connection]\nssh_args = -F ssh.cfg\n"
        server.save("/projects/copying", path=str(write_files(tmp_path / "project", files)))
        request = {"project": "copying", "hosts": "all", "inventory": [host("web1")]}
        request["credential"] = {"ssh_key": sshd.key, "env": with_collections("ansible.posix")}
        mitogen = server.run(**request, module="ping", strategy="mitogen")
        tasks = [
            {
                "copy": f"src=sent dest={tmp_path}/{how}",
                "vars": {"ansible_ssh_transfer_method": how},
            }
            for how in ("scp", "sftp")
        ]
        tasks.append(
            {"ansible.posix.synchronize": f"src=sent dest={tmp_path}/rsync use_ssh_args=1"}
        )
        copied = server.run(**request, tasks=tasks)

    assert mitogen.returned("ping") == ["pong"], mitogen["message"]
    assert copied["status"] == "successful", copied["message"]
    assert [(tmp_path / how).read_text() for how in ("scp", "sftp", "rsync")] == ["text"] * 3

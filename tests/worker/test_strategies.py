import importlib.util

from tests.support.in_process import InProcess
from tests.support.requests import local_hosts
from tests.support.sshd import Sshd


def test_mitogen_logs_in_at_first_contact_and_masks_as_usual(server, tmp_path):
    sshd = Sshd(tmp_path / "sshd").start()
    try:
        run = server.run(
            hosts="all",
            inventory=[sshd.host("web1", ssh_key=sshd.key)],
            tasks=[{"command": "echo {{ token }}"}, {"shell": "tr '\\0' ' ' </proc/$PPID/cmdline"}],
            secret_vars={"token": "t0p-secret"},
            strategy="mitogen",
        )
    finally:
        sshd.stop()

    assert run["status"] == "successful", run["message"]
    masked, parent = run.returned("stdout")
    assert masked == "********"
    assert "mitogen:" in parent


def test_without_mitogen_the_request_is_refused(tmp_path, monkeypatch):
    app = InProcess(tmp_path)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)

    errors = app.refusal(module="ping", hosts="localhost", strategy="mitogen")
    app.stop()

    assert "`mitogen` extra" in errors["strategy"]


def test_pipelining_and_more_forks_are_defaults_that_a_project_can_change(server, tmp_path):
    (tmp_path / "ansible.cfg").write_text("[defaults]\nforks = 2\n[connection]\npipelining = no\n")
    server.save("/projects/no-pipelining", path=str(tmp_path))
    pipelining = "lookup('config', 'pipelining', plugin_type='connection', plugin_name='ssh')"
    request = {"module": "debug", "args": {"msg": f"{{{{ [{pipelining}, ansible_forks] }}}}"}}

    (usual,) = server.run(**request, hosts="localhost").returned("msg")
    (own,) = server.run(**request, hosts="localhost", project="no-pipelining").returned("msg")

    assert usual[0] is True and usual[1] >= 5
    assert own == [False, 2]


def test_a_runs_strategy_is_the_default_and_a_play_keeps_its_own(server, gate):
    """With `free`, the quick host ends its play while the slow one is still in the first task."""
    held = gate.task | {"when": "inventory_hostname == 'slow'"}
    play = {"hosts": "all", "gather_facts": False}
    plays = [
        play | {"tasks": [held, {"name": "Next", "debug": None}]},
        play | {"strategy": "no_such_strategy", "tasks": [{"debug": None}]},
    ]

    run = server.start(plays=plays, inventory=local_hosts("slow", "quick"), strategy="free")
    next(each for each in run.stream() if (each["type"], each.get("task")) == ("result", "Next"))
    gate.open()

    assert "no_such_strategy" in run.wait()["message"]


def test_a_project_chooses_a_strategy_for_the_runs_that_choose_none(server, save_project, tmp_path):
    project = save_project(path=str(tmp_path), strategy="mitogen")
    request = {"project": project, "hosts": "localhost", "module": "shell"}
    request["args"] = "tr '\\0' ' ' </proc/$PPID/cmdline"

    runs = [server.start(**request), server.start(**request, strategy="linear")]

    assert ["mitogen:" in run.wait().returned("stdout")[0] for run in runs] == [True, False]

"""A run names the handlers that Ansible forgets when a host fails or the run is stopped."""

import pytest

from tests.support.client import Run, expect
from tests.support.git import write_files
from tests.support.requests import local_hosts
from tests.support.waiting import wait_for

slow = pytest.mark.slow
CHANGE = {"debug": {}, "changed_when": True, "notify": "web"}
FLUSH = {"meta": "flush_handlers"}
FAIL_B = {"fail": {}, "when": "inventory_hostname == 'b'"}
RESTART = {"name": "restart", "debug": {}, "listen": "web"}


def play(tasks, *handlers, **more):
    return {"hosts": "all", "gather_facts": False, "tasks": tasks, "handlers": handlers} | more


def due(run):
    return run.events()[-1]["handlers_due"]


def test_a_cancel_between_two_handlers_names_the_second(server, gate):
    handlers = [gate.task | {"listen": "web"}, {"name": "restart", "debug": {}, "listen": "web"}]
    play = {"hosts": "all", "gather_facts": False, "handlers": handlers}
    tasks = [{"debug": {}, "changed_when": True, "notify": "web"}]
    run = server.start(plays=[play | {"tasks": tasks}], inventory=local_hosts("a"))
    gate.wait_until_reached()
    expect(run.post("cancel", after="task"), 202)
    wait_for(lambda: "has asked" in run.log(), "the worker to hear of it")
    gate.open()

    assert 'have not run: "restart", on a.' in run.wait()["message"]
    assert "It did not finish on `a`." in server.get(f"{run.path}/summary.md").text


@pytest.mark.parametrize("strategy", [None, "free"])
@slow
def test_a_green_rerun_names_the_handlers_that_a_cancel_has_lost(server, tmp_path, gate, strategy):
    config = tmp_path / "config"
    first_time = {"shell": f"touch {config}", "args": {"creates": str(config)}, "loop": ["web"]}
    always = {"debug": {}, "changed_when": True, "notify": "reload"}
    tasks = [first_time | {"notify": "restart {{ item }}"}, always, gate.task]
    handlers = [{"name": name, "debug": {}} for name in ("restart web", "reload", "unused")]
    play = {"hosts": "all", "gather_facts": False, "handlers": handlers, "tasks": tasks}
    run = server.start(plays=[play], inventory=local_hosts("a"), strategy=strategy)
    gate.wait_until_reached()
    expect(run.post("cancel"), 202)
    assert run.wait().events()[-1]["handlers_due"] == {"a": ["reload", "restart web"]}
    gate.open()

    for again in (run.rerun(only="failed"), run.rerun()):
        assert again["status"] == "successful"
        assert 'have not run: "restart web", on a.' in again["message"]
    applied = Run(server, expect(again.rerun(check=True).post("apply", recheck=False), 202))
    assert '"restart web", on a.' in applied.wait()["message"]
    config.unlink()
    assert run.rerun()["message"] is None


@pytest.mark.parametrize("is_forced", [False, pytest.param(True, marks=slow)])
def test_a_failure_names_the_handlers_that_it_leaves_out(server, is_forced):
    tasks = [
        {"debug": {}, "changed_when": True, "notify": ["restart", "tell"]},
        {"fail": {}, "when": "inventory_hostname == 'b'"},
        {"meta": "end_host", "when": "inventory_hostname == 'c'"},
    ]
    handlers = [{"name": "restart", "debug": {}}, {"name": "tell", "debug": {}, "when": False}]
    play = {"hosts": "all", "gather_facts": False, "handlers": handlers, "tasks": tasks}

    run = server.run(plays=[play], inventory=local_hosts(*"abc"), force_handlers=is_forced)

    assert run.events()[-1]["handlers_due"] == ({} if is_forced else {"b": ["restart", "tell"]})
    assert ("have not run" in run["message"]) != is_forced
    assert ("have not run" in server.get(server.url + run.path).text) != is_forced


@slow
@pytest.mark.parametrize(
    "handler",
    [
        RESTART | {"name": "restart {{ inventory_hostname }}"},
        RESTART | {"run_once": True},
        {"meta": "reset_connection", "listen": "web"},
        {"debug": {}, "listen": "web"},
    ],
)
def test_one_that_has_run_is_not_named(server, handler):
    run = server.run(plays=[play([CHANGE, FLUSH, FAIL_B], handler)], inventory=local_hosts(*"ab"))

    assert (run.outcome, due(run)) == (("failed", "hosts_failed"), {})


@slow
def test_they_are_named_after_any_kind_of_failure(server):
    def run(*plays):
        return server.run(plays=plays, inventory=local_hosts(*"ab"))

    clearing = play([{"meta": "clear_host_errors"}])
    cleared = run(play([CHANGE, FAIL_B], RESTART), clearing, play([{"debug": {}}]))
    half_a_loop = run(play([CHANGE | {"loop": [1, 2], "failed_when": "item == 2"}], RESTART))
    mistyped = run(play([CHANGE, CHANGE | {"notify": "wbe"}], RESTART))

    assert (cleared["status"], due(cleared)) == ("successful", {"b": ["restart"]})
    assert due(half_a_loop) == due(mistyped) == {"a": ["restart"], "b": ["restart"]}
    assert not any(each.get("finished_hosts") for each in mistyped.events())


@slow
def test_of_roles_and_includes_only_what_ansible_would_have_run_is_named(server, tmp_path):
    files = {f"roles/{role}/handlers/main.yml": "- {name: restart, debug: {}}" for role in "xy"}
    files["good.yml"] = "- debug: {}"
    files["bad.yml"] = "- {fail: {}, when: inventory_hostname == 'b'}\n- debug: {}"
    server.save("/projects/handlers", path=str(write_files(tmp_path / "handlers", files)))
    including = [{"name": n, "include_tasks": f"{n}.yml", "listen": "web"} for n in ("good", "bad")]
    own = {"project": "handlers", "inventory": local_hosts(*"ab")}

    in_roles = play([CHANGE | {"notify": "restart"}, FAIL_B], roles=["x", "y"])
    assert due(server.run(plays=[in_roles], **own)) == {"b": ["y : restart"]}
    assert due(server.run(plays=[play([CHANGE], *including)], **own)) == {"b": ["bad"]}


def test_a_name_shows_no_secret(server):
    plays = [play([CHANGE, FAIL_B], RESTART | {"name": "login {{ pw }}"})]

    run = server.run(plays=plays, inventory=local_hosts("b"), secret_vars={"pw": "swordfish"})

    assert due(run) == {"b": ["login {{ pw }}"]} and "swordfish" not in run["message"]

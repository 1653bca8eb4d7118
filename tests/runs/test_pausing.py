"""Pausing a rollout, and stopping it where no host is left half done."""

import signal

import pytest

from tests.support.buttons import new_template
from tests.support.client import Run, expect
from tests.support.pipelines import Works, run_of, statuses
from tests.support.receiver import Receiver
from tests.support.requests import Gate, local_hosts
from tests.support.waiting import wait_for

slow = pytest.mark.slow
PAUSED = ("waiting", "paused")


class Rollout:
    """Each host is drained, patched, restarted and put back. It notes each of those."""

    def __init__(self, folder, gate, slow_host, **play):
        self._journal = folder / "journal"
        self._journal.touch()

        def note(word):
            return {
                "name": word,
                "raw": f"echo {{{{ inventory_hostname }}}}-{word} >> {self._journal}",
            }

        waits = gate.task | {"when": f"inventory_hostname == '{slow_host}'"}
        work = [note("drain"), waits, note("patch") | {"notify": "restart"}]
        tasks = [{"block": work, "always": [note("back")]}]
        own = {"hosts": "all", "gather_facts": False, "serial": 1, "handlers": [note("restart")]}
        self.request = {"plays": [own | {"tasks": tasks} | play], "inventory": local_hosts(*"abc")}

    def done(self, host):
        words = (each.rpartition("-") for each in self._journal.read_text().split())
        return " ".join(word for name, _, word in words if name == host)


WHOLE = "drain patch back restart"


@pytest.mark.parametrize(
    ("after", "strategy", "left"),
    [
        ("batch", None, WHOLE),
        ("task", None, "drain"),
        pytest.param("batch", "free", WHOLE, marks=slow),
        pytest.param("task", "mitogen", "drain", marks=slow),
    ],
)
def test_a_cancel_lets_the_task_or_the_batch_finish(server, tmp_path, gate, after, strategy, left):
    rollout = Rollout(tmp_path, gate, "b")
    run = server.start(**rollout.request, strategy=strategy)
    gate.wait_until_reached()
    run.wait_for(progress={"batch": 2, "batches": 3, "hosts_done": 1, "hosts": 3})
    if strategy == "free":
        assert "after=batch" in expect(run.post("cancel", after="task"), 409)["detail"]

    asked = expect(run.post("cancel", after=after), 202)
    assert asked["stopping"] == {"action": "cancel", "after": after, "user": "admin"}
    heed(run)
    gate.open()

    assert run.wait().outcome == ("canceled", "user") and run.events()[-1]["interrupted"] == []
    assert run["message"].startswith("Canceled by admin ")
    assert [rollout.done(host) for host in "abc"] == [WHOLE, left, ""]
    assert set(run.rerun(only="failed")["recap"]) == ({"c"} if after == "batch" else {"b", "c"})


def heed(run):
    """Until its worker has the word."""
    wait_for(lambda: "has asked" in run.log(), "the worker to hear of it")


def test_a_pause_can_be_taken_back_and_an_unknown_field_is_refused(server, tmp_path, gate):
    rollout = Rollout(tmp_path, gate, "a")
    run = server.start(**rollout.request)
    gate.wait_until_reached()
    expect(run.post("resume"), 409)
    assert server.refusal(f"{run.path}/resume", after="batch").keys() == {"after"}
    expect(server.get(f"{run.path}/outcomes?host=a"), 422)
    expect(run.post("cancel", after="task"), 202)
    assert expect(run.post("resume"), 202)["stopping"] is None
    expect(run.post("pause", after="batch"), 202)
    wait_for(lambda: "to pause after this batch" in run.log())
    gate.open()

    assert run.wait_for(reason="paused")["message"] == "Paused after batch 1 of 3, by admin."
    assert [rollout.done(host) for host in "ab"] == [WHOLE, ""]
    expect(run.post("resume"), 202)
    assert run.wait()["status"] == "successful" and rollout.done("c") == WHOLE


def test_a_canary_needs_batches_and_a_dry_run_does_not_wait(server, tmp_path, gate):
    canary = {"pause_after": "each_batch"}
    assert "`serial`" in server.refusal(module="ping", hosts="all", **canary)["pause_after"]
    whole = Rollout(tmp_path, gate, None, serial=0)
    assert "needs a play with `serial`" in server.run(**whole.request, **canary)["message"]
    assert whole.done("a") == ""
    dry = server.run(**Rollout(tmp_path, gate, None).request, **canary, check=True)
    assert dry["status"] == "successful"


def test_a_summary_names_the_task_that_a_cancel_cut_short(server, gate):
    run = server.start(hosts="localhost", tasks=[gate.task])
    gate.wait_until_reached()
    expect(run.post("cancel"), 202)

    summary = server.get(f"{run.wait().path}/summary.md").text

    assert "`Wait at the gate` was interrupted on `localhost`." in summary


@slow
def test_a_paused_run_frees_its_slot_but_keeps_its_hosts(new_server, tmp_path, gate):
    server = new_server(max_runs=1, prompt_timeout=1).up()
    name = new_template(server, Rollout(tmp_path, gate, None).request, ask=["pause_after"])
    with Receiver() as receiver:
        server.save("/notifications/chat", url=receiver.url, on=["waiting"])
        canary = server.start(template=name, pause_after="first_batch")
        assert "waits for someone to resume it" in receiver.wait_for(1).json["text"]

    assert server.run(module="debug", hosts="localhost")["status"] == "successful"
    behind = server.start(template=name)
    wait_for(lambda: "That is paused" in (behind.refresh()["message"] or ""))
    assert f"Cancel run {canary['id']}" in server.get(server.url + behind.path).text
    assert canary.refresh().outcome == PAUSED
    expect(canary.post("cancel"), 202)
    assert behind.wait()["status"] == "successful"


@slow
def test_a_pipeline_stops_after_its_steps_batch(server, tmp_path, gate):
    rollout, works = Rollout(tmp_path, gate, "a"), Works(server, tmp_path)
    patch = {"name": "patch", "template": new_template(server, rollout.request)}
    run = server.start(template=works.pipeline(patch, works.step("tell", when="always")))
    gate.wait_until_reached()
    assert "one of its steps" in expect(run.post("pause"), 409)["detail"]

    expect(run.post("cancel", after="batch"), 202)
    heed(run_of(run, "patch"))
    gate.open()

    assert statuses(run.wait()) == {"patch": "canceled", "tell": "skipped"}
    assert [rollout.done(host) for host in "ab"] == [WHOLE, ""]

    assert statuses(run.rerun(only="failed")) == {"patch": "successful", "tell": "successful"}
    assert {rollout.done(host) for host in "abc"} == {WHOLE}


def test_each_serial_play_has_a_canary_that_has_really_run(server):
    def play(name, **more):
        task = {"fail": {"msg": "full"}, "when": f"inventory_hostname == 'a' and {name == 'check'}"}
        return {"name": name, "hosts": "all", "gather_facts": False, "tasks": [task]} | more

    plays = [play("check", serial=[2, 1]), play("patch", serial=1)]
    run = server.start(plays=plays, inventory=local_hosts(*"abc"), pause_after="first_batch")
    for where in ("batch 1 of 2", "batch 2 of 3"):
        run.wait_for(message=f"Paused after {where}, by `pause_after`.")
        expect(run.post("resume"), 202)

    assert run.wait()["status"] == "failed" and run.log().count("Paused") == 2


@slow
def test_twelve_ssh_hosts_are_each_patched_once(new_server, sshd, sandbox, tmp_path):
    server, gate = new_server(sandbox=True).up(), Gate(tmp_path)
    hosts = [f"web{number:02}" for number in range(12)]
    rollout = Rollout(tmp_path, gate, "web03", serial=[1, 4])
    inventory = [sshd.host(name) for name in hosts]
    access = {"ssh_key": sshd.key_file.read_text()}
    request = rollout.request | {"inventory": inventory, "credential": access}
    run = server.start(**request, pause_after="first_batch").wait_for(reason="paused")
    assert [host for host in hosts if rollout.done(host)] == ["web00"]

    server.restart(signal.SIGKILL)
    expect(run.post("resume"), 202)
    gate.wait_until_reached()
    expect(run.post("cancel", after="batch"), 202)
    heed(run)
    gate.open()
    assert run.wait()["message"] == "Canceled by admin after batch 2 of 4."
    server.restart()
    rest = Run(server, expect(run.post("rerun", only="failed"), 202)).wait_for(reason="paused")
    expect(rest.post("resume"), 202)

    assert sorted(rest.wait()["recap"]) == hosts[5:]
    assert {rollout.done(host) for host in hosts} == {WHOLE}

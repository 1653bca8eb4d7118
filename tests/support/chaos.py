"""Start runs while killing the server's processes at random, then check the promises."""

import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from tests.support.client import Run
from tests.support.requests import local_hosts
from tests.support.waiting import wait_for

VICTIMS = (
    *("engine", "fork server", "web worker", "worker", "worker server", "server", "fork server"),
    *("worker", "keeper", "graceful stop", "engine"),
)
_NAMES = {
    "engine": "webapp.engine",
    "worker": "playdeck-worker",
    "worker server": "webapp.worker.worker_server",
    "fork server": "playdeck-forks",
    "keeper": "playdeck-keeper",
    "web worker": "gunicorn",
}


def unleash(server, folder, runs, kills, seed):
    """Return how the runs ended, by status and reason, and what was killed.

    Every fifth run is a pipeline, and some pause after a first batch until their viewer resumes.
    """
    _save_pipeline(server, folder)
    chance = random.Random(seed)
    victims = [VICTIMS[index % len(VICTIMS)] for index in range(kills)]
    steps = [*range(runs), *victims]
    chance.shuffle(steps)
    viewers, killed = {}, Counter()
    with ThreadPoolExecutor(runs) as pool:
        for step in steps:
            if isinstance(step, int):
                run = _start(server, folder, step)
                viewers[step] = (run, pool.submit(_watch, run))
            else:
                # Not a wait for anything: it moves the kill to a random moment of the runs' lives.
                time.sleep(chance.uniform(0, 1))
                killed[step] += _kill(server, step, chance)
        seen = {number: viewer.result() for number, (_, viewer) in viewers.items()}

    assert len(server.all_of("/runs", top_level=True)) == runs
    for number, (run, _) in viewers.items():
        if run.refresh()["steps"]:
            _check_pipeline(run, folder / f"run-{number}")
        else:
            _check_once(run, folder / f"run-{number}")
        assert seen[number] == run.events()
        assert [each["seq"] for each in seen[number]] == list(range(1, len(seen[number]) + 1))
    return Counter(run.outcome for run, _ in viewers.values()), killed


def _save_pipeline(server, folder):
    """Only the first step is told the run's number. The others get it as an output."""
    tasks = [
        {"shell": f"echo ran >> {folder}/run-{{{{ passed | default(number) }}}}-{{{{ step }}}}"},
        {"set_stats": {"data": {"passed": "{{ passed | default(number) }}"}}},
    ]
    for name, question in (("first", "number"), ("later", "passed")):
        survey = [{"name": question, "required": True}, {"name": "step"}]
        server.save(f"/templates/{name}", run={"hosts": "localhost", "tasks": tasks}, survey=survey)
    steps = [
        {"name": name, "template": "later" if needs else "first", "needs": needs}
        | {"extra_vars": {"step": name}}
        for name, needs in {"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"]}.items()
    ]
    server.save("/templates/pipeline", steps=steps, survey=[{"name": "number"}])


def _check_pipeline(run, marks):
    children = {each["id"]: each for each in run.client.all_of("/runs", parent=run["id"])}
    assert children.keys() == {step["run_id"] for step in run["steps"]} - {None}
    is_good = all(each["status"] == "successful" for each in children.values())
    assert run.outcome == (("successful", None) if is_good else ("failed", "step_failed")), run
    for step in run["steps"]:
        its_marks = marks.with_name(f"{marks.name}-{step['name']}")
        if child := children.get(step["run_id"]):
            _check_once(Run(run.client, child), its_marks)
            assert Run(run.client, child).log() in run.log()
        else:
            assert step["status"] == "skipped" and not is_good and not its_marks.exists()


def _check_once(run, marks):
    times_run = marks.read_text().count("\n") if marks.exists() else 0
    assert run.outcome in (("successful", None), ("error", "worker_lost")), run
    assert times_run == 1 if run["status"] == "successful" else times_run <= 1


def _start(server, folder, number):
    body = {"module": "shell", "args": f"echo ran >> {folder}/run-{number}", "hosts": "localhost"}
    if number % 5 == 2:
        last = {"shell": body["args"], "when": "inventory_hostname == 'last'"}
        body = {"tasks": [last], "hosts": "all", "inventory": local_hosts("first", "last")}
        body |= {"serial": 1, "pause_after": "first_batch"}
    if number % 5 == 0:
        body = {"template": "pipeline", "extra_vars": {"number": f"{number}"}}

    def attempt():
        with suppress(httpx.TransportError):
            answer = server.post("/runs", json=body, headers={"Idempotency-Key": str(number)})
            return Run(server, answer.raise_for_status().json())
        return None

    return wait_for(attempt, "a run to be accepted")


def _watch(run):
    """Watch as a browser does, reconnecting after the last event seen."""
    seen = []

    def attempt():
        with suppress(httpx.TransportError):
            for event in run.stream(after=len(seen)):
                if event.get("reason") == "paused":
                    wait_for(lambda: run.refresh()["status"] != "running", seconds=600)
                    run.post("resume")
                seen.append(event)
        if seen and seen[-1]["type"] == "end":
            return True
        time.sleep(0.3)
        return False

    wait_for(attempt, f"the end of {run.path}", seconds=1800)
    return seen


def _kill(server, victim, chance):
    if victim in ("server", "graceful stop"):
        server.restart(signal.SIGKILL if victim == "server" else signal.SIGTERM)
        return True

    def living():
        return [each for each in server.processes(_NAMES[victim]) if each.pid != server.process.pid]

    # Some of them are there only once a run has started.
    unfinished = "SELECT 1 FROM runs WHERE status IN ('queued', 'running')"
    wait_for(lambda: living() or not server.sql(unfinished), f"a {victim}", seconds=120)
    if found := living():
        with suppress(psutil.NoSuchProcess):
            chance.choice(sorted(found, key=lambda each: each.pid)).kill()
            return True
    return False

"""What every executor does alike. Each test runs on the server, and again on a node."""

import json
import os
from functools import partial

import pytest

from tests.support.client import expect
from tests.support.git import GitOverHttps, Repository, vaulted, write_files
from tests.support.requests import local_hosts
from tests.support.waiting import wait_for

LOCAL = {"hosts": "localhost"}


@pytest.fixture(params=[None, "far"], ids=["local", "node"])
def queue(request):
    return request.param


@pytest.fixture
def start(cluster, queue):
    return partial(cluster.server.start, queue=queue)


@pytest.fixture
def where(cluster, queue):
    """What $NODE_NAME is for a run."""
    return cluster.node.name if queue else ""


def test_events_come_live_in_order_and_are_kept(start, where, queue, gate):
    last = {"fail": {"msg": "{{ lookup('env', 'NODE_NAME') }} ✓ {{ token }} {{ 'x' * 3000000 }}"}}
    run = start(**LOCAL, tasks=[{"debug": {}}, gate.task, last], secret_vars={"token": "hush-hush"})

    streamed = []
    for event in run.stream():
        streamed.append(event)
        if event["type"] == "result":
            gate.open()

    assert [each["seq"] for each in streamed] == list(range(1, len(streamed) + 1))
    assert streamed == run.events()
    assert (run.refresh().outcome, run["rc"], run["queue"]) == (
        ("failed", "hosts_failed"),
        2,
        queue,
    )
    assert run.returned("msg")[-1] == f"{where} ✓ ******** {'x' * 3000000}"
    assert run["recap"]["localhost"].items() >= {"ok": 2, "failed": 1}.items()


def test_cancel(start, gate):
    run = start(**LOCAL, tasks=[gate.module_task])
    gate.wait_until_reached()

    expect(run.post("cancel"), 202)

    assert (run.wait().outcome, run["message"]) == (("canceled", "user"), "Canceled by admin.")


def test_a_canary_waits_until_it_is_resumed(start):
    hosts = local_hosts("a", "b", "c")
    run = start(module="debug", hosts="all", inventory=hosts, serial=1, pause_after="each_batch")
    run.wait_for(message="Paused after batch 1 of 3, by `pause_after`.")

    expect(run.post("resume"), 202)
    run.wait_for(message="Paused after batch 2 of 3, by `pause_after`.")
    expect(run.post("cancel", after="batch"), 202)

    assert run.wait()["status"] == "canceled" and list(run["recap"]) == ["a", "b"]


def test_timeout(start, gate):
    assert start(**LOCAL, tasks=[gate.module_task], timeout=0.5).wait().outcome == (
        "timeout",
        "run",
    )


def test_prompts_in_a_folder_project(cluster, start, tmp_path, queue):
    play = """
    - hosts: localhost
      gather_facts: false
      vars_prompt: [{name: one, prompt: One, private: false}, {name: two, prompt: Two}]
      tasks: [debug: {msg: "{{ one }} {{ two | length }} {{ lookup('file', 'link') }}"}]
    """
    write_files(tmp_path, {"ask.yml": play, "real/file": "linked"})
    (tmp_path / "link").symlink_to(tmp_path / "real/file")
    cluster.server.put(f"/projects/asks-{queue}", json={"path": str(tmp_path)}).raise_for_status()
    run = start(project=f"asks-{queue}", playbook="ask.yml")

    for answer in ("first", "second"):
        prompt = run.wait_for(status="waiting")["prompt"]
        assert prompt["id"] == run.events("prompt")[-1]["seq"]
        expect(run.post("answer", id=prompt["id"], answer=answer), 202)

    assert run.wait().returned("msg") == ["first 6 linked"]


def test_a_git_project_with_requirements_a_vault_and_ssh(cluster, start, sshd, tmp_path, queue):
    galaxy = "{namespace: a, name: b, version: 1.0.0, readme: README, authors: [Team]}"
    files = {
        "site.yml": "- {hosts: web1, gather_facts: false, roles: [a.b.c]}",
        "group_vars/all.yml": vaulted("word: open-4-all", "vault-password"),
        "requirements.yml": "collections: [{source: ./b, type: dir}]",
        "b/galaxy.yml": galaxy,
        "b/roles/c/tasks/main.yml": "- raw: echo -n {{ word }} {{ word | upper }}",
    }
    repository = Repository(tmp_path / "r", files)
    cluster.server.save(f"/projects/git-{queue}", git_url=repository.url)
    request = {"project": f"git-{queue}", "playbook": "site.yml", "inventory": [sshd.host("web1")]}
    credential = {"ssh_key": sshd.key, "vault_passwords": {"default": "vault-password"}}

    run = start(**request, credential=credential).wait()
    missing = start(**request, ref="missing").wait()

    assert (run["commit"], run.returned("stdout")) == (repository.commit, ["******** OPEN-4-ALL"])
    assert "Installing requirements.yml" in run.log()
    assert missing.outcome == ("error", "bad_project")


def test_a_fetch_shows_live_and_can_be_canceled(cluster, start, queue, tmp_path, request):
    https = GitOverHttps(tmp_path, "a token")
    request.addfinalizer(https.stop)
    https.answering.clear()
    url = https.url_of(Repository(tmp_path / "r"))
    cluster.server.save(f"/projects/hangs-{queue}", git_url=url, credential=https.credential())
    run = start(project=f"hangs-{queue}", playbook="site.yml")
    wait_for(lambda: https.offered and "Fetching project" in run.log(), "the fetch")

    expect(run.post("cancel"), 202)

    assert run.wait().outcome == ("canceled", "user")
    assert not cluster.server.processes(url)


def test_async_jobs_are_polled(start, where, cluster):
    job = {"module": "shell", "args": "echo -n $NODE_NAME", "async": 60, "poll": 0}
    run = start(**LOCAL, **job).wait()

    (polled,) = cluster.server.all_of(f"{run.path}/async-jobs", wait=80)

    # The job's file is in the home folder, which the server and the node do not share.
    assert (polled["status"], polled["result"]["stdout"]) == ("finished", where)


def test_previews_and_exclusive_runs_see_the_hosts_of_where_they_run(
    cluster, start, where, queue, tmp_path
):
    script = """#!/bin/sh\necho '{"all": ["seen-from-'$NODE_NAME'"]}'\n"""
    server, name = cluster.server, f"dynamic-{queue}"
    write_files(tmp_path, {"hosts.sh": script})
    server.put(f"/projects/{name}", json={"path": str(tmp_path)}).raise_for_status()
    server.put(f"/inventories/{name}", json={"project": name, "path": "hosts.sh"})
    request = {"module": "debug", "hosts": "all", "inventory": name}

    preview = expect(server.post("/runs/preview", json=request | {"queue": queue}), 200)
    run = start(**request, exclusive=True).wait()

    assert preview["hosts"] == list(run["recap"]) == [f"seen-from-{where}"]
    locked = server.sql("SELECT exclusive_hosts FROM runs WHERE id = ?", run["id"])
    assert locked == [(f'["seen-from-{where}"]',)]


def test_a_killed_worker_is_lost(cluster, start, queue, gate):
    run = start(**LOCAL, tasks=[gate.module_task])
    gate.wait_until_reached()

    (wait_for(cluster.node.workers)[0] if queue else cluster.server.worker_of(run)).kill()

    assert run.wait().outcome == ("error", "worker_lost")
    assert run.events("task")


@pytest.mark.slow
def test_a_subfolder_a_runtime_the_history_and_a_fact_cache(cluster, start, queue, index, tmp_path):
    index.add("on_nodes", code="WORD = 'built'")
    config = "[defaults]\nfact_caching = jsonfile\nfact_caching_connection = .facts\n"
    repository = Repository(tmp_path / "r", {"infra/ansible.cfg": config, "pip.txt": "on_nodes"})
    repository.tag("v7")
    body = {
        "directory": "infra",
        "python_requirements": "../pip.txt",
        "credential": index.credential,
    }
    name = cluster.server.save(f"/projects/own-{queue}", git_url=repository.url, **body)["name"]
    tasks = [
        {"raw": "git describe; basename $PWD; python -c 'import on_nodes; print(on_nodes.WORD)'"},
        {"set_fact": {"kept": "a fact", "cacheable": True}},
    ]

    first = start(**LOCAL, project=name, tasks=tasks).wait()
    second = start(**LOCAL, project=name, module="debug", args="var=kept").wait()

    assert first.returned("stdout")[0].split() == ["v7", "infra", "built"], first.log()
    assert second.returned("kept") == ["a fact"] and "Using the cached runtime" in second.log()
    assert first["ansible_version"] == second["ansible_version"] is not None
    machine = cluster.node if queue else cluster.server
    assert any(machine.instance.glob("projects/.cache/*/runtimes/*/bin/python"))


def test_a_required_collection_that_only_the_server_has_is_there(cluster, start, queue, tmp_path):
    def collection(name, needs, task):
        about = {"namespace": "team", "name": name, "version": "1.0.0", "dependencies": needs}
        manifest = json.dumps({"collection_info": about})
        return {f"team/{name}/MANIFEST.json": manifest, f"team/{name}/roles/r/tasks/main.yml": task}

    files = collection("outer", {"team.inner": "*"}, "- import_role: {name: team.inner.r}")
    files |= collection("inner", {}, "- debug: {msg: found}")
    write_files(cluster.server.folder / ".ansible/collections/ansible_collections", files)
    site = "- {hosts: localhost, gather_facts: false, roles: [team.outer.r]}"
    # Nothing listens there, so it must not be asked.
    config = "[galaxy]\nserver = http://127.0.0.1:1/\n"
    files = {
        "requirements.yml": "collections: [team.outer]",
        "site.yml": site,
        "ansible.cfg": config,
    }
    write_files(tmp_path, {f"ops/{name}": text for name, text in files.items()})
    name = cluster.server.save(f"/projects/lent-{queue}", path=str(tmp_path), directory="ops")[
        "name"
    ]

    run = start(project=name, playbook="site.yml").wait()

    assert run.returned("msg") == ["found"], run.log()


@pytest.mark.slow
def test_a_node_gets_no_large_history(cluster, tmp_path):
    repository = Repository(tmp_path / "r", {"large": os.urandom(33 << 20)})
    repository.push({"large": None, "README": ""})
    cluster.server.save("/projects/large", git_url=repository.url)

    run = cluster.server.run(
        **LOCAL, project="large", queue="far", module="raw", args="git rev-list --count HEAD"
    )

    assert run.returned("stdout_lines") == [["1"]]
    assert "is larger than 32 MB, so the node gets one commit and no tags" in run.log()

import json
import re
import shlex
import subprocess
import sys
from functools import partial

import pytest

from tests.support.buttons import new_template
from tests.support.client import expect
from tests.support.git import Repository, write_files
from tests.support.machine import BIN, ROOT, clean_environment, files_under
from tests.support.users import new_user
from tests.support.waiting import wait_for
from webapp.admin.nodes.broker_settings import check_settings
from webapp.core.instance import StartupError
from webapp.core.settings import Settings

DEBUG = {"module": "debug", "hosts": "localhost"}
UNUSED = "redis://broker.invalid"


def test_nodes_queues_and_metrics_show_the_load(cluster, gate):
    server, node = cluster.server, cluster.node
    busy = server.start(hosts="localhost", tasks=[gate.task], queue="far")
    stuck = server.start(**DEBUG, queue="nowhere", exclusive=True)
    stuck.wait_for(status="queued", reason="no_node")
    gate.wait_until_reached()
    wait_for(lambda: node.as_seen_by(server)["runs"] == [busy["id"]], "the node's run")

    shown, metrics = node.as_seen_by(server), server.get(f"{server.url}/metrics").text
    assert shown.items() >= {"status": "up", "queues": ["far"], "slots": 2}.items()
    assert server.all_of("/queues", per_page=1) == [
        {"name": "far", "nodes": 1, "slots": 2, "running": 1, "queued": 0},
        {"name": "nowhere", "nodes": 0, "slots": 0, "running": 0, "queued": 1},
    ]
    assert f'playdeck_node_runs{{id="{shown["id"]}",node="{node.name}"}} 1.0' in metrics
    assert 'playdeck_queue_queued{queue="nowhere"} 1.0' in metrics
    assert "playdeck_broker_up 1.0" in metrics
    # A run with no node holds up no other, not even an exclusive one.
    assert server.run(**DEBUG, exclusive=True)["status"] == "successful"
    assert expect(stuck.post("cancel"), 202)["status"] == "canceled"
    gate.open()
    assert f"Running on node {node.name}" in busy.wait().log()


def test_an_exclusive_run_keeps_its_nodes_slot_while_its_hosts_are_looked_up(cluster, gate):
    start = partial(cluster.server.start, queue="far")
    in_the_other_slot = start(hosts="localhost", tasks=[gate.task])

    first, second = start(**DEBUG, exclusive=True), start(**DEBUG)

    assert first.wait()["finished_at"] <= second.wait()["started_at"]
    gate.open()
    assert in_the_other_slot.wait()["status"] == "successful"


def test_the_advice_for_a_changed_host_key_works_on_a_node(cluster, sshd):
    stale = f"[127.0.0.1]:{sshd.port} {sshd.key_file.with_suffix('.pub').read_text()}"
    (cluster.node.instance / "known_hosts").write_text(stale)
    inventory = [sshd.host("web1", ssh_key=sshd.key)]

    run = cluster.server.run(
        module="raw", args="true", hosts="all", inventory=inventory, queue="far"
    )

    command = re.search(f"on node {cluster.node.name}, `(.+?)`", run["message"])[1]
    subprocess.run(shlex.split(command), capture_output=True, check=True)
    assert run.rerun()["status"] == "successful"


@pytest.mark.slow
def test_a_sandboxed_node_runs_what_was_approved_and_hides_its_own_files(
    new_server, new_node, broker, tmp_path, sandbox
):
    node = new_node(broker, "boxed")  # It has no setting, and follows the server's need.
    server = new_server(**broker.settings).up()
    node.wait_until(server)
    peek = {"debug": {"msg": f"old {{{{ '{node.instance}/kept' is exists }}}}"}}
    (node.instance / "kept").touch()
    play = [{"hosts": "localhost", "gather_facts": False, "tasks": [peek]}]
    write_files(tmp_path / "project", {"site.yml": json.dumps(play)})
    server.save("/projects/boxed", path=str(tmp_path / "project"))
    saved = {"project": "boxed", "playbook": "site.yml", "queue": "boxed"}
    server.save("/users/second", role="admin")
    run = server.start(template=new_template(server, saved, approval=True))

    write_files(tmp_path / "project", {"site.yml": json.dumps(play).replace("old {", "new {")})
    expect(new_user(server, "editor").post(f"{run.path}/approve"), 202)

    assert run.wait().returned("msg") == ["old False"] and run["sandboxed"]
    let_out = server.run(hosts="localhost", tasks=[peek], queue="boxed", sandbox=False)
    assert (let_out.returned("msg"), let_out["sandboxed"]) == (["old True"], False)
    assert f"Running on node {node.name}" in run.log()


@pytest.mark.slow
def test_a_preview_with_no_node_says_so(cluster):
    answer = cluster.server.post("/runs/preview", json=DEBUG | {"queue": "nowhere"})

    assert "serves the queue nowhere, and none is up" in expect(answer, 503)["detail"]


def test_a_queue_needs_a_plain_name_and_a_broker(cluster, server):
    assert "letters, digits" in cluster.server.refusal(**DEBUG, queue="a b")["queue"]
    assert "PLAYDECK_BROKER_URL" in server.refusal(**DEBUG, queue="far")["queue"]
    assert server.all_of("/nodes") == []


@pytest.mark.slow
def test_with_no_broker_nothing_imports_celery_or_redis(tmp_path):
    code = """
import sys
import webapp.engine.main, webapp.worker.main
from webapp import app, features
from webapp.core import settings
from webapp.engine import executors, routing
with app.create_app(settings.load_settings()).app_context():
    routing.Router(executors.LocalExecutor())
    features.collect("commands"), features.collect("chores")
print(sorted({"celery", "kombu", "redis", "flask"} & sys.modules.keys()))
"""
    env = clean_environment() | {"PLAYDECK_INSTANCE": str(tmp_path)}

    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=env, capture_output=True)

    assert done.stdout == b"['flask']\n", done.stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"broker_url": UNUSED}, "needs PLAYDECK_NODE_SECRET"),
        ({"broker_url": "amqp://:hush@broker.invalid", "node_secret": "x"}, "such as redis://"),
        ({"broker_url": "redis://broker.invalid:hush", "node_secret": "x"}, "such as redis://"),
        ({"default_queue": "far"}, "and so PLAYDECK_BROKER_URL"),
        ({"broker_url": UNUSED, "node_secret": "x", "default_queue": "a b"}, "letters, digits"),
    ],
)
def test_settings_that_cannot_work_are_named(settings, cause):
    with pytest.raises(StartupError, match=cause) as refusal:
        check_settings(Settings(**settings))

    assert "hush" not in str(refusal.value)


def test_the_server_does_not_start_with_such_settings(new_server):
    server = new_server(broker_url=UNUSED).launch()

    assert server.process.wait(60) != 0
    assert "playdeck cannot start: PLAYDECK_BROKER_URL needs" in server.log_text()


@pytest.mark.slow
def test_a_node_needs_a_folder_of_its_own(cluster):
    def refusal(folder):
        env = cluster.node.env | {"PLAYDECK_INSTANCE": str(folder)}
        command = [BIN / "playdeck", "node", "--queue=far"]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60).stderr

    assert "Another node is using" in refusal(cluster.node.instance)
    assert "holds a server's data" in refusal(cluster.server.instance)
    assert not {"playdeck.db", "secret.key"} & {p.name for p in files_under(cluster.node.folder)}


def test_a_runs_secret_is_looked_up_on_its_node_and_a_projects_on_the_server(cluster, tmp_path):
    here = {"lookup": "env", "terms": ["NODE_NAME"]}
    only_on_the_server = {"lookup": "pipe", "terms": ['test -z "$NODE_NAME" && echo a-token']}
    url = Repository(tmp_path / "site", {"README": "A project"}).url
    server = cluster.server
    server.save("/projects/stored", git_url=url, credential={"password": only_on_the_server})
    server.save("/credentials/of-the-node", password=here)
    said = DEBUG | {"args": {"msg": ["{{ ansible_password }}", "{{ ansible_password | reverse }}"]}}

    run = server.run(**said, queue="far", project="stored", credential="of-the-node")

    assert run.returned("msg") == [["********", cluster.node.name[::-1]]]
    tests = [{"queue": "far", "project": "stored"}, {}]
    answers = [server.post("/credentials/of-the-node/test", json=each).json() for each in tests]
    assert [each["ok"] for each in answers] == [True, False]

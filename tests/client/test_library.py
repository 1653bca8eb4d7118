import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import playdeck
import webapp
from playdeck import Client
from tests.support.client import Run
from tests.support.requests import local_hosts
from tests.support.shell import Shell, commands_in
from tests.support.sshd import make_key
from tests.support.team import Stage, waiting_apply

TOUR = Path(__file__).with_name("library_tour.py")
UNDER_GEVENT = "from gevent import monkey; monkey.patch_all()\n"


def python(server, folder, code, **env):
    env = Shell(folder, server.url, server.token).env | env
    done = subprocess.run(
        [sys.executable, "-c", code], env=env, cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("first", ["", pytest.param(UNDER_GEVENT, marks=pytest.mark.slow)])
def test_the_whole_library(server, tmp_path, first):
    assert python(server, tmp_path, f"{first}{TOUR.read_text()}\nprint('done')") == "done\n"


def test_the_two_distributions_have_one_version():
    assert playdeck.__version__ == webapp.__version__


@pytest.mark.slow
def test_events_and_a_wait_outlast_a_restart_and_a_wait_goes_into_the_apply(
    new_server, tmp_path, gate
):
    server = new_server().up()
    stage = Stage(server, tmp_path, hosts=["web1"], approval=True, dry_run_first=True)
    stage.save_template(
        {"tasks": [gate.task | {"check_mode": False}], "hosts": "all", "inventory": stage.name}
    )
    run = Client(server.url, stage.dev.headers["Authorization"].split()[1]).run(template=stage.name)
    dry = Run(server, run)
    with ThreadPoolExecutor() as pool:
        events = pool.submit(list, Client(server.url, server.token).get(run.id).events())
        waited = pool.submit(run.wait)
        gate.wait_until_reached()
        server.restart(signal.SIGKILL)
        gate.open()
        stage.approve(real := waiting_apply(dry))

        assert events.result() == dry.events()
        assert (waited.result().id, run.ok) == (real["id"], True)


@pytest.mark.slow
def test_the_manuals_examples(module_server, sshd, tmp_path):
    first, views, with_key, detached = commands_in("guides/python.md", "python")
    module_server.save("/inventories/production", inventory=local_hosts("web1"))
    visit = """
visitor = app.test_client()
assert "hosts" in visitor.post("/checks", data={"hosts": "@"}).json["fields"]
page = visitor.post("/checks", data={"hosts": "all"}).location
deck.get(int(page.rpartition("/")[2])).wait()
print(visitor.get(page).json)
"""
    assert python(module_server, tmp_path, first).endswith("successful [('web1', 0)]\n")
    assert (
        python(module_server, tmp_path, views + visit)
        == "{'ended': True, 'hosts': {'web1': 'ok'}}\n"
    )
    assert python(module_server, tmp_path, detached) == "['finished']\n"

    make_key(tmp_path / "deploy_key", passphrase="open sesame")
    sshd.authorize(tmp_path / "deploy_key")
    module_server.save("/inventories/production", inventory=[sshd.host("web1")])
    assert python(module_server, tmp_path, with_key, KEY_PASSPHRASE="open sesame") == "True\n"


def test_a_time_with_no_zone_is_local_and_any_key_will_do(server, tmp_path):
    code = """
import datetime, playdeck
later = {"not_before": datetime.datetime(2099, 1, 1, 9), "idempotency_key": "für\\n"}
runs = [playdeck.Client().run(hosts="localhost", module="ping", **later) for _ in "12"]
runs[0].cancel()
print(runs[0].not_before, runs[0].id == runs[1].id)
"""
    time, is_one_run = python(server, tmp_path, code, TZ="Asia/Tokyo").split()

    assert time.startswith("2099-01-01T00:00:00") and is_one_run == "True"

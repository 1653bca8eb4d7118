"""Runs with large requests, many hosts or much output, in lists, downloads and the index."""

import base64
import csv
import random
import string

import httpx
import pytest
import sqlalchemy as sa

from benchmarks.made_up_runs import lines_of, new_run, result_event
from tests.support.client import expect
from tests.support.in_process import InProcess
from webapp.admin.operations.chores import apply_retention
from webapp.core.storage.database import db
from webapp.engine.ingest import store_events
from webapp.history.indexing import update_index
from webapp.rundir.events import end_event
from webapp.rundir.vocabulary import Status


@pytest.fixture
def app(tmp_path):
    in_process = InProcess(tmp_path, retention_runs=1)
    yield in_process
    in_process.stop()


def store(app, *outputs, hosts=("web1",)):
    events = [result_event("Print", host, "changed", each) for each in outputs for host in hosts]
    with app.inside():
        run = new_run(1)
        store_events(run, lines_of([*events, end_event(Status.SUCCESSFUL)], run.created_at))
        return run.id


def index_bytes(app):
    with app.inside() as session:
        update_index()
        sizes = "SELECT block FROM search_fts_data UNION ALL SELECT words FROM search_blocks"
        return sum(map(len, session.scalars(sa.text(sizes))))


def found(app, text):
    return [each["id"] for each in app.all_of("/runs", q=text)]


@pytest.mark.slow
def test_a_page_of_large_runs_ends_early_and_a_brief_one_does_not(app):
    text = "web1\n# " + "x" * 1_400_000
    for _ in range(5):
        app.start(module="ping", hosts="all", inventory_text=text, check=True)
    for _ in range(15):
        store(app, "", hosts=[f"web{number}" for number in range(3000)])

    page = app.get("/runs")
    brief = expect(app.get("/runs?brief=true"), 200)
    whole = app.all_of("/runs")

    assert len(page.content) < 6_000_000 and 1 < len(page.json()["items"]) < 20
    assert [each["id"] for each in whole] == list(range(20, 0, -1))
    assert (len(whole[0]["recap"]), whole[-1]["request"]["inventory_text"]) == (3000, text)
    assert brief["items"] == [each | {"request": {}, "recap": {}} for each in whole]
    assert (whole[0]["totals"]["changed_hosts"], whole[-1]["check"]) == (3000, True)


def test_a_page_of_large_things_ends_early(app):
    for number in range(5):
        app.save(f"/inventories/n{number}", inventory_text="web1\n# " + "x" * 1_400_000)

    assert len(expect(app.get("/inventories"), 200)["items"]) == 3
    assert len(app.all_of("/inventories")) == 5


def test_pages_and_csv_read_no_request_and_no_recap(app):
    store(app, "", hosts=["web1", "web2"])
    with app.inside() as session:
        session.execute(sa.text("DROP TABLE run_details"))

    for page in ("/", "/runs"):
        assert "2 of 2 changed" in app.get(f"http://localhost{page}").text
    [row] = csv.DictReader(app.get("/runs.csv").text.splitlines())
    assert [row[each] for each in ("hosts", "ok", "changed", "failed")] == ["2", "2", "2", "0"]


def test_a_live_recap_is_exact_though_no_batch_writes_it(app):
    written = []
    with app.inside():
        run = new_run(1, status=Status.RUNNING)
        db.session.flush()
        sa.event.listen(db.engine, "before_cursor_execute", lambda *call: written.append(call[2]))
        for seq, status in enumerate(("changed", "failed", "ok"), 1):
            event = result_event("Print", f"web{seq % 2}", status, "")
            store_events(run, lines_of([event], run.created_at, seq))

    assert written and not any("run_details" in each for each in written)
    shown = expect(app.get(f"/runs/{run.id}"), 200)
    assert [(each["ok"], each["failed"]) for each in shown["recap"].values()] == [(2, 0), (0, 1)]
    assert (shown["totals"]["hosts"], shown["totals"]["failed_hosts"]) == (2, 1)


@pytest.mark.parametrize("part", ["log", "outcomes", "export.json", "junit.xml"])
def test_the_download_of_a_run_that_is_deleted_breaks_off(app, part):
    run_id = store(app, *[f"{number} " * 50_000 for number in range(5)])
    received = []

    with app.stream("GET", f"/runs/{run_id}/{part}") as response:
        pieces = response.iter_text()
        next(pieces)
        expect(app.delete(f"/runs/{run_id}"), 204)
        with pytest.raises(ConnectionResetError):
            received.extend(pieces)

    assert "was deleted during the download" in received[-1]


def test_a_real_client_sees_that_break(server):
    args = {"msg": "{{ 'x' * 12000000 }}"}  # More than the sockets hold.
    run = server.run(hosts="localhost", module="debug", args=args)

    with server.stream("GET", f"{run.path}/log") as response:
        expect(server.delete(run.path), 204)
        with pytest.raises(httpx.RemoteProtocolError):
            response.read()
    assert "Traceback" not in server.log_text().rpartition(f"run={run['id']} ended")[2]


def test_a_dump_of_base64_is_found_but_not_indexed(app):
    dump = base64.encodebytes(random.Random(1).randbytes(1_000_000)).decode()
    key = base64.b64encode(random.Random(2).randbytes(300)).decode()
    with_dump, with_key = store(app, f"before\n{dump}afterwards"), store(app, f"ssh-rsa {key}")

    assert index_bytes(app) < 20_000
    assert found(app, dump[77_000:77_030]) == found(app, "afterwards") == [with_dump]
    assert found(app, key[100:110]) == [with_key]


def test_the_index_shrinks_when_retention_deletes_nearly_everything(app):
    chance = random.Random(1)
    for _ in range(30):
        words = ["".join(chance.choices(string.ascii_lowercase, k=8)) for _ in range(3000)]
        last = store(app, " ".join(words))
    full = index_bytes(app)

    with app.inside():
        assert apply_retention() == 29

    assert index_bytes(app) < full / 5
    assert found(app, words[0]) == [last]

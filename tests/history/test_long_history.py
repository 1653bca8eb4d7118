"""What shows only with more runs than a test can afford to run, on the benchmark's made-up ones."""

import csv
import io
import sqlite3
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from benchmarks.made_up_runs import lines_of, new_run, result_event, store_runs
from tests.support.client import expect
from tests.support.in_process import InProcess
from webapp.engine.ingest import store_events
from webapp.history import indexing, search
from webapp.history.indexing import update_index
from webapp.runs.delete import remove_runs
from webapp.runs.models import Run

RUNS, INDEXED = 220, 200
EVERY = list(range(RUNS, 0, -1))


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    client = InProcess(tmp_path_factory.mktemp("history"))
    with client.inside():
        store_runs(range(INDEXED))
        update_index()
        store_runs(range(INDEXED, RUNS))
    yield client
    client.stop()


def found(history, q, **filters):
    return [run["id"] for run in history.all_of("/runs", q=q, per_page=150, **filters)]


def test_a_search_goes_through_runs_in_and_out_of_the_index_in_order(history):
    assert found(history, "applying migration") == EVERY
    assert found(history, "segfault") == [101]


@pytest.mark.parametrize("common", [5, 10**6])
def test_a_short_text_is_found_whether_it_is_common_or_not(history, monkeypatch, common):
    monkeypatch.setattr(search, "_COMMON", common)

    assert found(history, "%", template="deploy-0") == EVERY[19::20]


def test_a_search_that_takes_too_long_says_how_far_it_got(history, monkeypatch):
    monkeypatch.setattr(search, "_MOST_SECONDS", -1)

    problem = expect(history.get("/runs", params={"q": "running active"}), 422)

    assert f"run {RUNS}" in problem["detail"]


def test_csv_is_not_cut_at_a_page(history):
    rows = csv.DictReader(io.StringIO(history.get("/runs.csv").text))

    assert [int(row["id"]) for row in rows] == EVERY


def test_a_template_that_has_become_slower_shows_it(history):
    with history.inside() as session:
        runs = session.scalars(sa.select(Run).filter_by(template="deploy-1", status="successful"))
        for position, run in enumerate(listed := runs.all()):
            seconds = 10 if position < len(listed) // 2 else 25
            run.finished_at = run.started_at + timedelta(seconds=seconds)

    assert expect(history.get("/trends?template=deploy-1"), 200)["slowdown"] == 2.5
    assert "It is getting slower" in history.get("http://localhost/trends?template=deploy-1").text


def test_a_comparison_finds_the_templates_earlier_run_and_gives_both_commits(history):
    with history.inside() as session:
        for run_id, commit in ((3, "aaa"), (23, "bbb")):
            changed = sa.update(Run).filter_by(id=run_id)
            session.execute(changed.values(commit=commit, status="successful"))

    compared = expect(history.get("/runs/23/compare/last-successful"), 200)

    assert (compared["before"]["commit"], compared["after"]["commit"]) == ("aaa", "bbb")


def test_indexing_a_long_run_gives_way_to_ingest_between_its_transactions(tmp_path, monkeypatch):
    client = InProcess(tmp_path)
    could_write = []

    def write_as_the_engine_would(_seconds):
        with closing(sqlite3.connect(tmp_path / "playdeck.db", timeout=0)) as other:
            could_write.append(bool(other.execute("BEGIN IMMEDIATE")))

    monkeypatch.setattr(indexing, "caught_up", SimpleNamespace(wait=write_as_the_engine_would))
    with client.inside() as session:
        run = new_run(0)
        session.flush()
        events = [result_event("Step", "web1", "ok", f"line {number}") for number in range(2500)]
        store_events(run, lines_of(events, run.created_at))
        session.commit()

        update_index()

    assert could_write == [True, True]
    assert found(client, "line 2499") == [1]
    client.stop()


def test_nothing_is_left_in_the_index_once_every_run_is_deleted(tmp_path):
    client = InProcess(tmp_path)
    terms = sa.text("SELECT count(*) FROM search_fts_terms")
    with client.inside() as session:
        store_runs(range(3))
        update_index()
        assert session.scalar(terms) > 0

        remove_runs([1, 2, 3])
        update_index()

        assert session.scalar(terms) == 0
    client.stop()

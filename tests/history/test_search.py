import uuid

import pytest

from tests.support.client import expect
from tests.support.requests import local_hosts
from tests.support.waiting import wait_for


def found(server, q, **filters):
    return [run["id"] for run in server.all_of("/runs", q=q, **filters)]


def wait_until_indexed(server, run):
    waiting = "SELECT 1 FROM search_backlog WHERE run_id = ?"
    wait_for(lambda: not server.sql(waiting, run["id"]), "the run to be indexed")


@pytest.fixture(scope="module", autouse=True)
def indexed(server, shop):
    wait_until_indexed(server, shop.check)


@pytest.mark.parametrize(
    "q",
    [
        *("数据库连接失败", "连接", "败", "STRASSE", "traß"),
        *('"a OR b"', '"a o', "near(X*)", "%_", "<b>", 'b"   <b>'),
    ],
)
def test_any_part_of_the_output_finds_the_run(server, shop, q):
    assert found(server, q, playbook=shop.playbook) == [shop.bad["id"]]


@pytest.mark.parametrize(
    "q", ["连接 OR 失败", "数据*", "失连", "100%%", "失败 数据库", '""', "\U0010ffff"]
)
def test_operators_and_wildcards_are_only_text(server, shop, q):
    assert found(server, q, playbook=shop.playbook) == []


def test_names_tasks_and_hosts_are_searched_newest_first_across_pages(server, shop):
    every = [run["id"] for run in (shop.check, shop.mended, shop.bad, shop.good)]

    assert found(server, shop.playbook, per_page=1) == every
    assert found(server, "ask the DATABASE", host=shop.web, per_page=3) == every
    assert found(server, shop.gone) == every[:1]


def test_search_combines_with_the_filters(server, shop):
    good, bad, mended, check = (run["id"] for run in (shop.good, shop.bad, shop.mended, shop.check))

    assert found(server, shop.tag, status="successful") == [mended, good]
    assert found(server, shop.tag, host=shop.gone) == [check]
    assert found(server, shop.tag, user="nobody") == []
    period = {"since": shop.bad["created_at"], "until": shop.check["created_at"]}
    assert found(server, shop.tag, **period) == [mended, bad]
    assert found(server, "", playbook=shop.playbook, **period) == [mended, bad]


def test_a_hit_has_its_snippet_and_links_to_its_result(server, shop):
    (failure,) = shop.bad.results(status="failed")

    (run,) = server.all_of("/runs", q=f"strasse {shop.tag}")

    hit = run["hit"]
    assert hit["snippet"] == shop.complaint
    assert hit["snippet"][hit["start"] : hit["end"]] == f"Straße {shop.tag}"
    assert (hit["seq"], hit["host"], hit["task"]) == (failure["seq"], shop.db, "Ask the database")
    assert hit["link"] == f"/runs/{run['id']}#result-{failure['seq']}"


def test_every_hit_in_a_run_can_be_listed(server, shop):
    hits = server.all_of(f"{shop.bad.path}/hits", q="be noisy", per_page=1)

    assert [hit["seq"] for hit in hits] == [r["seq"] for r in shop.bad.results(task="Be noisy")]
    expect(server.get(f"{shop.bad.path}/hits", params={"q": " "}), 422)


@pytest.mark.slow
def test_a_run_is_found_while_queued_and_live_and_not_once_deleted(server, gate):
    name, word, last = (uuid.uuid4().hex for _ in range(3))
    tasks = [
        {"debug": {"msg": "{{ word }}"}},
        gate.task,
        {"shell": "seq 100000; printf 'nul\\000{{ last }}\\n'; seq 50000"},
    ]
    common = {"inventory": local_hosts(f"h{uuid.uuid4().hex}"), "hosts": "all", "exclusive": True}
    live = server.start(**common, tasks=tasks, extra_vars={"word": word, "last": last})
    gate.wait_until_reached()
    queued = server.start(**common, module="ping", name=name).wait_for(reason="hosts_busy")

    assert found(server, name) == [queued["id"]]
    assert wait_for(lambda: found(server, word)) == [live["id"]]

    queued.post("cancel")
    gate.open()
    live.wait()
    deep = f"99999 100000 nul {last} 1 2"
    assert found(server, deep) == [live["id"]]
    wait_until_indexed(server, live)
    assert found(server, deep) == [live["id"]]
    blocks = [
        row[0] for row in server.sql("SELECT id FROM search_blocks WHERE run_id = ?", live["id"])
    ]
    in_index = (
        f"SELECT 1 FROM search_fts_terms WHERE doc BETWEEN {min(blocks)} AND {max(blocks)} LIMIT 1"
    )
    assert len(blocks) > 1
    assert server.sql(in_index)

    expect(server.delete(live.path), 204)

    assert found(server, word) == []
    wait_for(lambda: not server.sql(in_index), "the run's words to leave the index")
    assert server.sql("SELECT 1 FROM host_visits WHERE run_id = ?", live["id"]) == []
    assert found(server, name) == [queued["id"]]


@pytest.mark.slow
def test_the_hit_is_the_host_that_printed_the_word(server, mishaps):
    (run,) = server.all_of("/runs", q=f" {mishaps.search.word} ")

    hosts = [each["host"] for each in mishaps.search.run.results()]
    assert hosts == [mishaps.host("mute"), mishaps.host("printer")]
    assert run["hit"]["host"] == hosts[1]
    assert f"9000 {mishaps.search.word} 1 2" in run["hit"]["snippet"]


@pytest.mark.slow
def test_a_hit_outside_of_any_result_links_to_the_log(server):
    pattern = f"nobody{uuid.uuid4().hex}"
    run = server.run(module="debug", hosts=f"localhost,{pattern}", name="Warned")

    (listed,) = server.all_of("/runs", q=f"ignoring: {pattern}")

    warning = next(each for each in run.events() if f"ignoring: {pattern}" in each.get("text", ""))
    assert listed["hit"]["link"] == f"{run.path}#event-{warning['seq']}"

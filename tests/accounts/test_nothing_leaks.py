"""Every route and page, asked about an environment by those who are outside of it.

Production's word is zebra and staging's is quokka. The members of one are outsiders to the other.
"""

import re
import sqlite3
from collections import Counter
from contextlib import closing
from functools import cache
from typing import NamedTuple

import httpx
import pytest
import sqlalchemy as sa
from sqlalchemy.orm import aliased

from tests.support.client import expect
from tests.support.in_process import InProcess
from tests.support.light_server import LightServer
from tests.support.marked import SHARED, production_and_staging
from tests.support.receiver import Receiver
from tests.support.route_walk import ABSENT_RUN, questions
from tests.support.users import new_token, new_user
from webapp.core.storage.database import db
from webapp.core.storage.sight import current_sight, seeing
from webapp.runs.models import Result, Run

OUTSIDERS = ["an outsider", "a limited token"]
MEMBERS = ["a viewer", "an operator", "an editor", "an approver"]


def _as(*users):
    """Each one's walk is slow, so `scripts/test` takes only the first."""
    later = (pytest.param(each, marks=pytest.mark.slow) for each in users[1:])
    return pytest.mark.parametrize("who", [users[0], *later])


everybody, non_admins = _as(*OUTSIDERS, *MEMBERS), _as("an outsider", *MEMBERS)


class Answer(NamedTuple):
    status: int
    text: str


class Walk(NamedTuple):
    answers: list
    statements: set
    """The SQL that was sent while not everything was in sight."""
    before: list
    after: list
    """What the hidden environment has, as an admin reads it."""


class Site:
    """Real runs, then served in this process with no engine, so that each walk starts alike."""

    def __init__(self, server, folder, receiver):
        self.production, self.staging = production_and_staging(server, folder, receiver)
        viewer, outsider = new_user(server, "viewer"), new_user(server, "editor")
        for stage, user, role in (
            (self.production, viewer, "viewer"),
            (self.staging, outsider, "editor"),
        ):
            stage.change(members=stage.rules["members"] | {user.name: role})
        limited = new_token(server, "admin", templates=[self.staging.name])
        members = [viewer, self.production.dev, self.production.lead, self.production.boss]
        self.users = dict(zip(OUTSIDERS + MEMBERS, [outsider, limited, *members], strict=True))
        server.down()
        self.admin = InProcess(server.instance, max_runs=0)  # Side jobs are refused at once.
        self._database, self._saved = server.instance / "playdeck.db", sqlite3.connect(":memory:")
        with closing(sqlite3.connect(self._database)) as live:
            live.backup(self._saved)
        self.walk = cache(self._walk)

    def stages_of(self, who):
        """The one that is hidden from them, and their own."""
        both = self.production, self.staging
        return both if who in OUTSIDERS else both[::-1]

    def client(self, who):
        return httpx.Client(
            transport=httpx.WSGITransport(self.admin.app),
            base_url="http://localhost",
            headers={"Authorization": f"Bearer {self.users[who].token}"},
            follow_redirects=True,
        )

    def stop(self):
        self.admin.stop()
        self._saved.close()

    def _walk(self, who):
        (hidden, own), client, statements = self.stages_of(who), self.client(who), set()

        def note(_connection, _cursor, statement, *_more):
            if current_sight() is not None:
                statements.add(statement)

        before = self._holdings(hidden)
        with self.admin.inside():
            engine = db.engine
        sa.event.listen(engine, "before_cursor_execute", note)
        try:
            asked = questions(self.admin.app, hidden, own)
            answers = [(each, _ask(client, each, own)) for each in asked]
            return Walk(answers, statements, before, self._holdings(hidden))
        finally:
            sa.event.remove(engine, "before_cursor_execute", note)
            with closing(sqlite3.connect(self._database)) as live:
                self._saved.backup(live)

    def _holdings(self, stage):
        kinds = ("credentials", "inventories", "projects", "templates", "schedules")
        paths = [f"/{kind}/{stage.name}" for kind in (*kinds, "notifications", "environments")]
        paths += [f"/runs?environment={stage.name}", f"/templates/{SHARED}", f"/projects/{SHARED}"]
        return [expect(self.admin.get(path), 200) for path in paths]


def _ask(client, question, own):
    method, _, path, fields = question
    where = "params" if method == "GET" else "json" if path.startswith("/api/") else "data"
    if re.search(rf"/{own.waiting_id}/(stream|feed)$", path):
        method = "HEAD"  # It would never end.
    response = client.request(method, path, **{where: fields})
    headers = [each.headers for each in (*response.history, response)]
    return Answer(response.status_code, f"{response.text} {headers}")


def told(stage, question, answer):
    """The stage's markers in an answer, apart from those that the question had."""
    return set(stage.markers.findall(answer.text)) - set(stage.markers.findall(str(question)))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    server = LightServer(tmp_path_factory.mktemp("server"), max_runs=4)
    try:
        with Receiver() as receiver:
            made = Site(server.up(), tmp_path_factory.mktemp("hosts"), receiver)
            yield made
            made.stop()
    finally:
        server.destroy()


@everybody
def test_no_answer_holds_anything_of_another_environment(site, who):
    hidden, _ = site.stages_of(who)
    answers = site.walk(who).answers

    assert [(q, found) for q, answer in answers if (found := told(hidden, q, answer))] == []
    assert [q for q, answer in answers if answer.status == 500] == []


@everybody
def test_the_same_walk_does_show_their_own_environment(site, who):
    _, own = site.stages_of(who)

    seen = set().union(*(told(own, *each) for each in site.walk(who).answers))

    parts = [] if who == "a limited token" else ["host", "fact", "diff", "output", "task"]
    parts += ["stat", "file", "content", "step", "note", "key"] if parts else []
    assert seen >= {own.name, str(own.waiting_id), *(f"{own.name}-{each}" for each in parts)}


@non_admins
def test_what_is_hidden_is_answered_like_what_does_not_exist(site, who):
    hidden, own = site.stages_of(who)
    answers = site.walk(who).answers
    statuses = {(q.method, q.path, str(q.fields)): answer.status for q, answer in answers}

    def if_absent(path):
        path = re.sub(rf"(?<=runs/){hidden.digits}\d\d", str(ABSENT_RUN), path)
        return path.replace(hidden.name, hidden.near_miss)

    about_hidden = {key: status for key, status in statuses.items() if if_absent(key[1]) != key[1]}
    # A PUT creates what does not exist, and is refused with 404 for what is hidden.
    differing = {
        (method, path, fields): status
        for (method, path, fields), status in about_hidden.items()
        if status not in (404, statuses.get((method, if_absent(path), fields), 403))
    }
    assert differing == {}
    reads = {
        status
        for (method, path, _), status in about_hidden.items()
        # Their own inventory is asked for any name, and this server has no engine to answer.
        if method == "GET" and "/api/" in path and f"/inventories/{own.name}/" not in path
    }
    assert {404} <= reads <= {403, 404}


@everybody
def test_no_write_changes_another_environment(site, who):
    walk = site.walk(who)

    assert walk.after == walk.before


def unguarded_mentions(statement):
    """Of `runs`, by the names that the statement gives it."""
    mentions = re.findall(r"(?:FROM|JOIN|,) runs\b(?!\.)(?: AS (\w+))?", statement)
    guards = re.findall(r"coalesce\((\w+)\.environment, \?\) IN", statement)
    return Counter(alias or "runs" for alias in mentions) - Counter(guards)


@non_admins
def test_every_query_of_runs_carries_the_condition(site, who):
    # SQLAlchemy puts no condition on reading again a run that a query has found.
    reload = r"SELECT runs\.(id(, runs\.\S+)+|exclusive_hosts)\s+FROM runs\s+WHERE runs\.id = \?$"
    reads = [
        each for each in site.walk(who).statements if re.match(f"(?!{reload})SELECT|WITH", each)
    ]

    assert any("FROM runs" in each for each in reads)
    assert [each for each in reads if unguarded_mentions(each)] == []


def test_the_condition_holds_for_an_alias_in_a_join(site):
    other = aliased(Run)
    joined = sa.select(other.environment).join_from(Result, other, other.id == Result.run_id)

    with site.admin.inside() as session:
        for name in (site.production.name, site.staging.name):
            with seeing(frozenset([name])):
                assert set(session.scalars(joined)) == {name}
    assert unguarded_mentions(str(joined))


def test_counts_leave_hidden_runs_and_hosts_out(site):
    client = site.client("an outsider")

    counts = expect(client.get("/api/v1/host-counts?facts=local.site"), 200)
    metrics = client.get("/metrics").text
    home = client.get("/").text

    assert counts["hosts"] == 2
    assert counts["facts"]["local.site"]["values"] == [{"value": "quokka-fact", "hosts": 2}]
    # A pipeline and their own step of it have failed too. Home counts those as one.
    for status, count in {"failed": 3, "successful": 1, "waiting": 1}.items():
        assert f'playdeck_runs{{status="{status}"}} {count}.0' in metrics
    assert "playdeck_runs_accepted" not in metrics
    tiles = dict(re.findall(r'id="tile-(\w+)"[^>]*><strong>(\d+)', home))
    assert tiles["waiting"] == "1"
    for outcome, count in {"successful": 1, "failed": 2}.items():
        assert sum(map(int, re.findall(rf'title="[^"]* (\d+) {outcome}', home))) == count

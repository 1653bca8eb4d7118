"""A release's own code starts runs, and today's code replaces it in the same folder."""

from contextlib import ExitStack

import pytest

from tests.support.client import Run, expect
from tests.support.git import GitOverHttps, Repository
from tests.support.release import (
    as_cases,
    put_todays_code_in,
    released_commits,
    server_from,
    unpack_release,
)
from tests.support.users import new_user
from tests.support.waiting import wait_for
from webapp.rundir.vocabulary import UPGRADED_MEANWHILE

SECRET = {"secret_vars": {"word": "terces-yrev"}}
SAY = {"debug": {"msg": "{{ word }} {{ word | reverse }}"}}
SAID = "******** very-secret"


@pytest.mark.parametrize("commit", as_cases(released_commits()))
def test_no_run_is_lost_or_repeated_by_an_upgrade(commit, tmp_path, gate):
    code = unpack_release(commit, tmp_path / "code")
    repository = Repository(tmp_path / "site", {"README": "A project"})
    server = server_from(code, tmp_path / "server", max_runs=3)
    on_server = {"hosts": "localhost", **SECRET}
    with ExitStack() as stack:
        stack.callback(server.destroy)
        git = GitOverHttps(tmp_path, "a token")
        stack.callback(git.stop)
        server.up()
        server.save("/projects/site", git_url=git.url_of(repository), credential=git.credential())
        server.save("/users/approver", role="admin")
        server.save("/templates/guarded", run=on_server | {"tasks": [SAY]}, approval=True)
        git.answering.clear()
        in_task = server.start(**on_server, tasks=[gate.task, SAY])
        at_prompt = server.start(**on_server, tasks=[{"pause": None}, SAY])
        # Its worker is the release's, and cannot talk to today's launcher.
        fetching = server.start(**on_server, tasks=[SAY], project="site")
        queued = server.start(**on_server, tasks=[SAY]).wait_for(reason="no_slot")
        unapproved = server.start(template="guarded")
        gate.wait_until_reached()
        at_prompt.wait_for(status="waiting")
        wait_for(lambda: git.offered, "the fetch to start")

        server.down()
        put_todays_code_in(code)
        server.configure(sandbox_readable=tmp_path)  # For the git server's certificate.
        server.up()

        assert unapproved.refresh().outcome == ("waiting", "approval")
        gate.open()
        git.answering.set()
        expect(at_prompt.post("answer", id=at_prompt["prompt"]["id"]), 202)
        with new_user(server, "editor") as approver:
            expect(approver.post(f"{unapproved.path}/approve"), 202)
        watched = list(fetching.stream())
        assert watched == fetching.events() and watched[-1]["status"] == "successful"
        for run in (in_task, at_prompt, queued, unapproved, fetching):
            assert run.wait()["status"] == "successful", run["message"]
            assert run.returned("msg").count(SAID) == 1
            assert len(run.events("play")) == 1


def test_a_playbook_that_blames_an_upgrade_runs_only_once(server):
    run = server.run(hosts="localhost", tasks=[{"fail": {"msg": UPGRADED_MEANWHILE}}])

    assert UPGRADED_MEANWHILE in run["message"] and len(run.events("play")) == 1


@pytest.mark.slow
def test_what_a_secret_question_fell_back_on_is_hidden_and_kept(tmp_path, new_server):
    old = server_from(unpack_release("1deffd7", tmp_path / "code"), tmp_path / "old", max_runs=0)
    saved = {"hosts": "localhost", "tasks": [SAY], "extra_vars": SECRET["secret_vars"] | {"a": 1}}
    try:
        old.up().save("/templates/asks", run=saved, survey=[{"name": "word", "type": "secret"}])
        queued = old.start(template="asks")
        expect(queued.post("cancel"), 202)
    finally:
        old.destroy()
    assert queued["request"]["extra_vars"] == saved["extra_vars"]

    server = new_server(instance=old.instance).up()

    earlier = Run(server, queued).refresh()
    shown = expect(server.get("/templates/asks"), 200)["run"]["extra_vars"]
    assert shown == earlier["request"]["extra_vars"] == {"word": "********", "a": 1}
    assert earlier.rerun().returned("msg") == [SAID]

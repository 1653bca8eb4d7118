import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import expect
from tests.support.git import Repository
from tests.support.machine import files_under, program
from tests.support.sshd import USER, make_key
from tests.support.waiting import wait_for
from webapp.worker.projects.git import submodule_url

PLAY = "- hosts: localhost\n  gather_facts: false\n  tasks:\n"
READ = "    - debug: {msg: \"{{ lookup('file', 'version') }}\"}\n"
FILES = {"site.yml": PLAY + READ, "version": "one"}


def sync(server, name):
    return server.post(f"/projects/{name}/sync")


def test_a_push_and_a_sync_cannot_change_a_run_and_a_rerun_keeps_its_commit(
    server, save_project, tmp_path, gate
):
    waiting = f"{PLAY}    - raw: '{gate.command}'\n{READ}"
    repository = Repository(tmp_path / "r", FILES | {"site.yml": waiting})
    name, first = save_project(git_url=repository.url), repository.commit
    run = server.start(project=name, playbook="site.yml")
    gate.wait_until_reached()

    second = repository.push({"version": "two"})
    assert expect(sync(server, name), 200)["commit"] == second
    assert f"runs/{run['id']}" in expect(server.delete(f"/projects/{name}"), 409)["detail"]
    gate.open()

    assert (run.wait()["commit"], run.returned("msg")[-1]) == (first, "one")
    again, newer = run.rerun(), run.rerun(ref="main")
    assert (again["commit"], again.returned("msg")[-1]) == (first, "one")
    assert (newer["commit"], newer.returned("msg")[-1]) == (second, "two")
    compared = expect(server.get(f"{newer.path}/compare/{again['id']}"), 200)
    assert (compared["before"]["commit"], compared["after"]["commit"]) == (first, second)
    (differs,) = compared["items"]
    assert '-msg: "one"\n+msg: "two"' in differs["diff"]


def test_a_ref_is_a_branch_a_tag_or_a_commit(server, tmp_path):
    repository = Repository(tmp_path / "r", FILES)
    first = repository.commit
    repository.tag("v1")
    second = repository.push({}, branch="feature/x")
    repository.git("commit", "--allow-empty", "-m", "On no branch")
    repository.git("push", repository.bare, "HEAD:refs/pull/1/head")
    third = repository.git("rev-parse", "HEAD")
    wanted = {"v1": first, "feature/x": second, second[:8]: second, third: third}

    for ref, commit in (wanted | {"refs/pull/1/head": third}).items():
        server.save("/projects/by-ref", git_url=str(repository.bare), ref=ref)
        assert expect(sync(server, "by-ref"), 200)["commit"] == commit, ref


def test_a_deleted_branch_or_a_lost_repository_never_runs_stale_code(
    server, save_project, tmp_path
):
    repository = Repository(tmp_path / "r", FILES)
    repository.push({}, branch="old")
    name = save_project(git_url=repository.url, ref="old")
    expect(sync(server, name), 200)

    repository.git("push", repository.bare, ":old")
    deleted = server.run(project=name, playbook="site.yml")
    shutil.rmtree(repository.bare)
    lost = server.run(project=name, playbook="site.yml", ref=repository.commit)

    assert deleted.outcome == lost.outcome == ("error", "bad_project")
    assert "no branch, tag or commit old. Its branches: main." in deleted["message"]
    assert "cannot be fetched" in lost["message"]
    assert lost["commit"] is None
    assert "cannot be fetched" in expect(sync(server, name), 422)["detail"]
    assert "cannot be fetched" in server.get(f"/projects/{name}").json()["sync_error"]


def test_a_repository_with_no_default_branch(server, save_project, tmp_path):
    repository = Repository(tmp_path / "r")
    name = save_project(git_url=repository.url)
    assert "is empty" in expect(sync(server, name), 422)["detail"]

    commit = repository.push(FILES, branch="trunk")
    assert expect(sync(server, name), 200).items() >= {"commit": commit, "sync_error": None}.items()

    repository.push({}, branch="other")
    assert "Set `ref`: other, trunk." in expect(sync(server, name), 422)["detail"]


def test_syncs_share_the_cache_and_get_over_damage_to_it(server, save_project, tmp_path):
    repository = Repository(tmp_path / "r", FILES)
    name, caches = save_project(git_url=repository.url), server.instance / "projects/.cache"
    others = set(caches.glob("*"))
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(sync, [server] * 3, [name] * 3))
    assert [expect(each, 200)["commit"] for each in answers] == [repository.commit] * 3

    (cache,) = set(caches.glob("*")) - others
    (mirror,) = cache.glob("*.git")
    (mirror / "refs/heads/main.lock").touch()
    assert repository.push({"version": "two"}) == expect(sync(server, name), 200)["commit"]
    for stored in mirror.glob("objects/??/*"):
        stored.unlink()
        stored.touch()
    assert repository.push({"version": "3"}) == expect(sync(server, name), 200)["commit"]

    expect(server.delete(f"/projects/{name}"), 204)
    assert not cache.exists()


def test_a_playbook_cannot_leave_the_checkout_by_a_link(server, save_project, tmp_path):
    (tmp_path / "outside.yml").write_text(PLAY + READ)
    repository = Repository(tmp_path / "r", FILES)
    for link in ("out.yml", "playdeck-playbook.yml"):
        (repository.work / link).symlink_to(tmp_path / "outside.yml")
    repository.push({})
    name = save_project(git_url=repository.url)

    linked = server.run(project=name, playbook="out.yml")
    missing = server.run(project=name, playbook="sight.yml")
    generated = server.run(project=name, module="debug", hosts="localhost")

    assert linked.outcome == missing.outcome == ("error", "bad_project")
    assert linked["message"] == "The playbook out.yml leads outside its project."
    assert missing["message"] == "The project has no playbook sight.yml. It has site.yml."
    assert generated["status"] == "successful"
    assert (tmp_path / "outside.yml").read_text() == PLAY + READ


def test_over_ssh_with_a_key_that_the_playbook_cannot_use(server, save_project, sshd, tmp_path):
    listing = f"{PLAY}    - raw: ssh-add -l || true\n"
    repository = Repository(tmp_path / "r", {"site.yml": listing})
    url = f"ssh://127.0.0.1:{sshd.port}{repository.bare}"
    key = make_key(tmp_path / "key", passphrase="of the key")
    name = save_project(
        git_url=url, credential={"username": USER, "ssh_key": key, "passphrase": "of the key"}
    )
    assert "whose `ssh_key` may read it" in expect(sync(server, name), 422)["detail"]

    sshd.authorize(tmp_path / "key")
    run = server.run(project=name, playbook="site.yml")

    assert (run["status"], run["commit"]) == ("successful", repository.commit)
    assert "ED25519" not in run.returned("stdout")[0]
    assert f"[127.0.0.1]:{sshd.port}" in (server.instance / "known_hosts").read_text()

    address = f"127.0.0.1:{sshd.port}"
    expect(server.delete(f"/known-hosts/{address}"), 204)
    with (server.instance / "known_hosts").open("a") as known:
        known.write(f"[127.0.0.1]:{sshd.port} {(tmp_path / 'key.pub').read_text()}")
    refusal = expect(sync(server, name), 422)["detail"]
    expect(server.delete(f"/known-hosts/{address}"), 204)
    assert f"`playdeck known-hosts forget {address}`" in refusal


def test_over_https_with_a_token(server, save_project, https, tmp_path):
    url = https.url_of(repository := Repository(tmp_path / "r", FILES))
    right = save_project(git_url=url, credential=https.credential(username="deploy"))
    wrong = save_project(git_url=url, credential=https.credential(password="not-the-token"))
    none = save_project(git_url=url, credential=https.credential(password=None))

    assert expect(sync(server, right), 200)["commit"] == repository.commit
    assert f"deploy:{https.token}" in https.offered
    assert "Check the token" in expect(sync(server, wrong), 422)["detail"]
    assert "a token as its `password`" in expect(sync(server, none), 422)["detail"]
    assert not [path for path, data in files_under(server.instance).items() if b"t0ken-" in data]


def test_a_submodule_elsewhere_gets_no_token_and_none_comes_from_the_disk(
    server, save_project, https, tmp_path
):
    (tmp_path / "other").mkdir()
    other = type(https)(tmp_path / "other", https.token)
    both = tmp_path / "both.crt"
    both.write_text(https.certificate.read_text() + other.certificate.read_text())
    credential = https.credential()
    credential["env"]["GIT_SSL_CAINFO"] = str(both)
    inner, outer = Repository(tmp_path / "other/in", FILES), Repository(tmp_path / "out", FILES)
    name = save_project(git_url=https.url_of(outer), credential=credential)
    try:
        outer.add_submodule("in", inner)
        assert "URL that is not allowed" in expect(sync(server, name), 422)["detail"]

        outer.git("config", "--file=.gitmodules", "submodule.in.url", other.url_of(inner))
        outer.push({})
        assert "cannot be fetched" in expect(sync(server, name), 422)["detail"]
        assert set(other.offered) == {None}
    finally:
        other.stop()


def test_a_hanging_fetch_and_a_wait_behind_it_can_be_canceled(
    server, save_project, https, tmp_path
):
    url = https.url_of(Repository(tmp_path / "r", FILES))
    name = save_project(git_url=url, credential=https.credential())
    https.answering.clear()
    fetching = server.start(project=name, playbook="site.yml")
    wait_for(lambda: https.offered, "the fetch")
    behind = server.start(project=name, playbook="site.yml")
    wait_for(lambda: "Waiting for another run" in behind.log(), "the second run")
    assert server.processes(url) and not server.processes("t0ken-")

    for run in (behind, fetching):
        expect(run.post("cancel"), 202)
        assert run.wait().outcome == ("canceled", "user")

    assert not server.processes(url)
    https.answering.set()
    expect(sync(server, name), 200)


@pytest.mark.slow
@pytest.mark.slow
def test_a_fetch_has_a_time_limit(new_server, https, tmp_path):
    server = new_server(git_timeout=1).up()
    url = https.url_of(Repository(tmp_path / "r", FILES))
    server.save("/projects/slow", git_url=url, credential=https.credential())
    https.answering.clear()

    run = server.run(project="slow", playbook="site.yml")

    assert run.outcome == ("error", "bad_project")
    assert "PLAYDECK_GIT_TIMEOUT" in run["message"]


@pytest.mark.parametrize("cache", ["kept", "lost"])
def test_async_jobs_are_polled_while_the_git_server_is_away(
    server, save_project, tmp_path, gate, cache
):
    repository = Repository(tmp_path / "r", FILES)
    name = save_project(git_url=repository.url)
    job = {"module": "shell", "args": gate.command, "async": 120, "poll": 0}
    run = server.run(project=name, hosts="localhost", **job)

    shutil.rmtree(repository.bare)
    if cache == "lost":
        expect(server.delete(f"/projects/{name}"), 204)
    gate.open()

    (polled,) = server.all_of(f"{run.path}/async-jobs", wait=80)
    assert polled["status"] == "finished"


@pytest.mark.parametrize(
    ("parent", "url", "resolved"),
    [
        ("https://example.com/a/b.git", "../c.git", "https://example.com/a/c.git"),
        ("https://example.com/a/b/", "./../../x/c", "https://example.com/x/c"),
        ("git@example.com:a/b.git", "../c.git", "git@example.com:a/c.git"),
        ("git@example.com:a/b.git", "../../x/c.git", "git@example.com:x/c.git"),
        ("/srv/a.git", "git@example.com:c.git", "git@example.com:c.git"),
    ],
)
def test_a_submodules_url_may_be_relative(parent, url, resolved):
    assert submodule_url(parent, url) == resolved


def test_a_sha256_repository_with_a_submodule(server, save_project, tmp_path):
    inner = Repository(tmp_path / "inner", {"version": "inner"}, hash_name="sha256")
    files = {"site.yml": PLAY + READ.replace("version", "sub/version")}
    repository = Repository(tmp_path / "r", files, hash_name="sha256")
    commit = repository.add_submodule("sub", inner)

    run = server.run(project=save_project(git_url=repository.url), playbook="site.yml")

    assert (run["commit"], len(commit), run.returned("msg")) == (commit, 64, ["inner"])
    assert run.rerun().returned("msg") == ["inner"]


@pytest.mark.slow
def test_an_lfs_file_is_fetched_or_the_run_fails(server, new_server, save_project, tmp_path):
    program("git-lfs")
    repository = Repository(tmp_path / "r")
    repository.git("remote", "add", "origin", repository.url)
    repository.git("lfs", "install", "--local", "--skip-repo")
    repository.git("config", "core.hooksPath", os.devnull)  # Otherwise the push would upload it.
    repository.push({".gitattributes": "version filter=lfs -text\n"})
    repository.push(FILES)
    request = {"project": save_project(git_url=repository.url), "playbook": "site.yml"}

    never_uploaded = server.run(**request)
    repository.git("lfs", "push", "--all", "origin")
    uploaded = server.run(**request)

    assert never_uploaded.outcome == ("error", "bad_project")
    assert "version is in Git LFS, and cannot be fetched" in never_uploaded["message"]
    assert uploaded.returned("msg") == ["one"]

    (tmp_path / "bin").mkdir()
    for name in ("git", "sh"):
        (tmp_path / "bin" / name).symlink_to(program(name))
    without = new_server(env={"PATH": str(tmp_path / "bin")}).up()
    without.save(f"/projects/{request['project']}", git_url=repository.url)
    assert "Install git-lfs on the server" in without.run(**request)["message"]


def test_the_lists_follow_the_newest_fetch_of_the_projects_own_ref(server, save_project, tmp_path):
    repository = Repository(tmp_path / "r", FILES)
    name, nothing = save_project(git_url=repository.url), {"module": "debug", "hosts": "localhost"}

    def listed():
        return [server.all_of(f"/projects/{name}/{kind}") for kind in ("playbooks", "inventories")]

    assert listed() == [["site.yml"], []]
    repository.push({"hosts.yml": "all:\n  hosts:\n    web1:\n"})
    first = server.run(project=name, **nothing)
    assert listed() == [["site.yml"], [{"path": "hosts.yml"}]]

    pushed = repository.push({"site.yml": None})
    repository.push({"draft.yml": PLAY}, branch="draft")
    server.run(project=name, ref=pushed, **nothing)
    for other in ("draft", first["commit"]):
        server.run(project=name, ref=other, **nothing)
    assert listed() == [[], [{"path": "hosts.yml"}]]


@pytest.mark.parametrize(
    ("fields", "request_", "cause"),
    [
        (
            {"directory": "infar"},
            {},
            "no folder infar, which its `directory` names. These have an ansible.cfg: infra",
        ),
        ({"directory": "out"}, {}, "leads outside"),
        ({"python_requirements": "pip.txt"}, {}, "there is no file pip.txt"),
        ({"directory": "infra"}, {"vars_files": "x.yml"}, "has no file of variables x.yml"),
        ({"directory": "infra"}, {"vars_files": "../out/passwd"}, "../out/passwd leads outside"),
        ({"directory": "infra"}, {"inventory_paths": "host"}, "no inventory host. It has hosts."),
        ({}, {"playbook": "team.ops.nothing"}, "team.ops.nothing could not be found"),
    ],
)
def test_a_wrong_path_is_named(server, save_project, tmp_path, fields, request_, cause):
    repository = Repository(tmp_path / "r")
    (repository.work / "out").symlink_to("/etc")
    repository.push({"infra/ansible.cfg": "", "infra/hosts": "web1\n", "infra/site.yml": PLAY})
    name = save_project(git_url=repository.url, **fields)

    run = server.run(project=name, **{"playbook": "site.yml"} | request_)

    assert run["status"] == "error" and run["reason"] in ("bad_project", "bad_inventory")
    assert cause in run["message"]


def test_a_path_that_climbs_out_is_refused_at_once(server, save_project):
    body = {"git_url": "https://git.invalid/x"}
    name = save_project(**body, directory="infra")

    for field in ("directory", "python_requirements"):
        assert field in server.refusal("/projects/x", "PUT", **body, **{field: "../x"})
    for field in ("inventory_paths", "vars_files"):
        for path in ("../../x", "/etc/passwd"):
            assert field in server.refusal(project=name, playbook="a.yml", **{field: path})
        assert "Say which" in server.refusal(module="ping", hosts="all", **{field: "x"})[field]

from functools import partial

import pytest

from tests.support.client import expect
from tests.support.git import Repository, write_files
from tests.support.users import new_user

URL = "https://git.invalid/team/ops.git"
SITE = "- {hosts: all, gather_facts: false, tasks: [debug: {msg: hello}]}\n"


def test_default_is_listed_and_stays(server):
    (default,) = (each for each in server.all_of("/projects") if each["name"] == "default")

    assert "hello.yml" in server.all_of("/projects/default/playbooks")
    expect(server.put("/projects/default", json=default), 200)
    expect(server.put("/projects/default", json={"git_url": URL}), 409)
    expect(server.delete("/projects/default"), 409)


def test_read_edit_and_write_keeps_the_token(server):
    body = {"git_url": f" {URL}\n", "credential": {"password": "s3cret-token"}}
    saved = expect(server.put("/projects/edited", json=body), 201)
    assert (saved["git_url"], saved["credential"]) == (URL, {"password": "********"})

    assert expect(server.put("/projects/edited", json=saved | {"ref": "v1"}), 200)["ref"] == "v1"


def test_a_project_keeps_its_credential_from_being_deleted(server, save_project):
    server.save("/credentials/for-a-project", password="s3cret-token")
    name = save_project(git_url=URL, credential="for-a-project")

    assert name in expect(server.delete("/credentials/for-a-project"), 409)["detail"]


def test_playbooks_are_those_of_the_last_sync(server, save_project, tmp_path):
    files = {"site.yml": SITE, "vars.yml": "a: 1", "roles/x/tests/test.yml": SITE}
    repository = Repository(tmp_path / "r", files)
    path = f"/projects/{save_project(git_url=repository.url)}"
    assert server.all_of(f"{path}/playbooks") == ["site.yml"]

    repository.push({"more/db.yaml": SITE})
    expect(server.post(f"{path}/sync"), 200)

    assert server.all_of(f"{path}/playbooks", per_page=1) == ["more/db.yaml", "site.yml"]
    assert server.save(path, git_url=repository.url)["commit"] == repository.commit
    assert server.save(path, git_url=repository.url, ref="other")["commit"] is None
    expect(server.post("/projects/missing/sync"), 404)


def test_a_folder_runs_as_it_is_and_is_not_changed(server, save_project, tmp_path):
    config = "[defaults]\r\ninventory = hosts\r\n".encode("utf-16")
    write_files(tmp_path, {"ansible.cfg": config, "hosts": "web1", "plays/site.yml": SITE})
    name = save_project(path=str(tmp_path))

    run = server.run(project=name, playbook="plays/site.yml")

    assert (run["status"], list(run["recap"]), run["commit"]) == ("successful", ["web1"], None)
    assert (tmp_path / "ansible.cfg").read_bytes() == config
    assert "is a folder" in server.refusal(project=name, playbook="x.yml", ref="main")["ref"]


def test_a_malformed_ansible_cfg_is_named(server, save_project, tmp_path):
    name = save_project(path=str(write_files(tmp_path, {"ansible.cfg": "forks = 5\n"})))

    run = server.run(project=name, module="ping", hosts="localhost")

    assert run.outcome == ("error", "bad_project")
    assert "ansible.cfg" in run["message"]


@pytest.mark.parametrize(
    "url",
    [
        "--upload-pack=true",
        "ext::true",
        "fd::7",
        "ssh://-oProxyCommand=true/x",
        "ssh://git@-oProxyCommand=true/x",
        "-oProxyCommand=true:x",
        "git.invalid:-x",
        "ftp://git.invalid/x",
        "relative/path",
        "https://[",
        "https://user:token@git.invalid/x",
        "https://ghp_abc@git.invalid/x",
    ],
)
def test_a_url_cannot_be_an_option_a_command_or_a_secret(server, url):
    assert server.refusal("/projects/refused", "PUT", git_url=url).keys() == {"git_url"}


@pytest.mark.parametrize(
    "url", ["git@git.invalid:a/b.git", "ssh://git@[::1]:22/b", "https://me@git.invalid:8443/a b"]
)
def test_usual_urls_are_taken(save_project, url):
    assert save_project(git_url=url)


@pytest.mark.parametrize("ref", ["--force", "+main", "a:b", "main~1", "a..b", "a b", "@{1}", "*"])
def test_a_ref_cannot_be_an_option_or_an_expression(server, ref):
    server.save("/projects/for-refs", git_url=URL)

    assert "ref" in server.refusal("/projects/refused", "PUT", git_url=URL, ref=ref)
    assert "ref" in server.refusal(project="for-refs", playbook="site.yml", ref=ref)


@pytest.mark.parametrize("playbook", ["../x.yml", "/x.yml", "a/../../x.yml"])
def test_a_playbook_path_cannot_leave_a_git_project(server, save_project, playbook):
    refusal = server.refusal(project=save_project(git_url=URL), playbook=playbook)

    assert "inside the project" in refusal["playbook"]


def test_what_a_path_may_be(server, tmp_path):
    refusal = partial(server.refusal, "/projects/refused", "PUT")

    assert "full path" in refusal(path="relative")["path"]
    assert "not a folder" in refusal(path=str(tmp_path / "missing"))["path"]
    assert "In the instance" in refusal(path=str(server.instance))["path"]
    assert "exactly one" in refusal(path=str(tmp_path), git_url=URL)["git_url"]
    assert "ref" in refusal(path=str(tmp_path), ref="main")


def test_only_an_admin_may_name_a_folder(server, tmp_path):
    with new_user(server, "editor") as editor:
        expect(editor.put("/projects/of-an-editor", json={"path": str(tmp_path)}), 403)
        expect(editor.put("/projects/of-an-editor", json={"git_url": URL}), 201)

"""Requirements from git and Galaxy: which version a run gets."""

import json
import subprocess

import pytest

from tests.support.client import expect
from tests.support.galaxy import CollectionServer
from tests.support.git import Repository, role_repository, write_files
from tests.support.machine import BIN, clean_environment
from tests.support.pipelines import run_of
from tests.support.team import apply

ABOUT = {"namespace": "team", "name": "tools", "version": "1.0.0", "readme": "R", "authors": []}
NOTHING = {"module": "debug", "hosts": "localhost"}


def saying(word):
    return f"- debug: {{msg: {word}}}\n"


def collection(word, **about):
    files = {"galaxy.yml": json.dumps(ABOUT | about), "R": ""}
    return files | {"roles/say/tasks/main.yml": saying(word)}


def using(role, project):
    return {"hosts": "localhost", "project": project, "tasks": [{"import_role": {"name": role}}]}


def built(folder, word, **about):
    write_files(folder, collection(word, **about))
    command = [BIN / "ansible-galaxy", "collection", "build"]
    subprocess.run(command, cwd=folder, env=clean_environment(), check=True, capture_output=True)
    return next(folder.glob("*.tar.gz"))


@pytest.fixture
def role(tmp_path):
    return role_repository(tmp_path / "role", saying("first"))


@pytest.fixture
def project_with(save_project, tmp_path):
    def save(wanted, more=None, **fields):
        files = {"requirements.yml": json.dumps(wanted)} | (more or {})
        return save_project(git_url=Repository(tmp_path / "ops", files).url, **fields)

    return save


@pytest.mark.parametrize(
    "version", ["main", *(pytest.param(v, marks=pytest.mark.slow) for v in ("origin/main", None))]
)
def test_a_role_follows_its_branch_and_an_apply_keeps_its_commit(
    server, project_with, role, version
):
    project = project_with([{"src": f"git+{role.url}", "name": "r", "version": version}])
    dry = server.run(**using("r", project), check=True)
    first = role.commit

    role.push({"tasks/main.yml": saying("second")})

    assert server.run(**using("r", project)).returned("msg") == ["second"]
    assert apply(dry).wait().returned("msg") == ["first"]
    assert first in dry.log()


@pytest.mark.slow
def test_a_pipeline_keeps_the_commit_of_its_launch(server, project_with, role, gate):
    project = project_with([{"src": f"git+{role.url}", "name": "r"}])
    server.save(f"/templates/{project}-wait", run={"hosts": "localhost", "tasks": [gate.task]})
    server.save(f"/templates/{project}-say", run=using("r", project))
    steps = [{"name": each, "template": f"{project}-{each}"} for each in ("wait", "say")]
    server.save(f"/templates/{project}", steps=steps)
    pipeline = server.start(template=project)
    gate.wait_until_reached()

    role.push({"tasks/main.yml": saying("second")})
    gate.open()

    assert run_of(pipeline, "say", "successful").returned("msg") == ["first"]


@pytest.mark.parametrize("version", ["v1", pytest.param("main", marks=pytest.mark.slow)])
def test_a_git_collection_with_a_version_is_installed(server, project_with, tmp_path, version):
    source = Repository(tmp_path / "tools", collection("first"))
    source.tag("v1")
    wanted = {"collections": [{"name": source.url, "type": "git", "version": version}]}
    first = server.run(**using("team.tools.say", project_with(wanted)))

    source.push(collection("second"))

    assert first.returned("msg") == ["first"], first.log()
    assert first.rerun().returned("msg") == ["first" if version == "v1" else "second"]


@pytest.mark.slow
def test_a_sync_refreshes_what_has_no_fixed_version_with_the_token(server, project_with, tmp_path):
    newer = ABOUT | {"version": "2.0.0"}
    with (
        CollectionServer(built(tmp_path / "1", "first"), ABOUT) as galaxy,
        CollectionServer(built(tmp_path / "2", "second", version="2.0.0"), newer) as later,
    ):
        config = f"[galaxy]\nserver = {galaxy.url}\ntoken_path = secrets/token\n"
        files = {"ansible.cfg": config, "secrets/token": "token: ours\n"}
        project = project_with({"collections": ["team.tools"]}, files)
        first = server.run(**using("team.tools.say", project))
        galaxy.answers = later.answers
        assert first.returned("msg") == first.rerun().returned("msg") == ["first"], first.log()

        expect(server.post(f"/projects/{project}/sync"), 200)

        assert first.rerun().returned("msg") == ["second"]
        assert "Token ours" in galaxy.tokens


@pytest.mark.slow
def test_galaxy_is_the_runtimes(server, project_with, index, tmp_path):
    index.add_oldest_ansible()
    with CollectionServer(built(tmp_path / "1", "first"), ABOUT) as galaxy:
        files = {"ansible.cfg": f"[galaxy]\nserver = {galaxy.url}\n"}
        files["pip.txt"] = "ansible-core==2.16.*\n"
        fields = {"python_requirements": "pip.txt", "credential": index.credential}
        project = project_with({"collections": ["team.tools"]}, files, **fields)

        run = server.run(**using("team.tools.say", project))

    assert run.returned("msg") == ["first"], run.log()
    assert {each.split()[0][:19] for each in galaxy.agents} == {"ansible-galaxy/2.16"}


def test_a_missing_collection_is_named_with_its_line(server, project_with):
    run = server.run(project=project_with([]), hosts="localhost", module="team.absent.tool")

    assert "`collections: [team.absent]`" in run["message"] and "Python" not in run["message"]


def test_a_shallow_repository_works(server, save_project, role, tmp_path):
    role.push({"more": "1"})
    role.git("clone", "--bare", "--depth=1", role.url, tmp_path / "shallow.git")

    run = server.run(project=save_project(git_url=f"file://{tmp_path}/shallow.git"), **NOTHING)

    assert (run["status"], run["commit"]) == ("successful", role.commit), run.log()

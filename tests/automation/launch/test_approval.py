import glob
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.client import expect
from tests.support.git import Repository, write_files
from tests.support.in_process import InProcess
from tests.support.users import new_token, new_user
from tests.support.waiting import wait_for

PLAYBOOK = "- {hosts: localhost, gather_facts: false, tasks: [debug: {msg: 'VERSION {{ word }}'}]}"
OLD, NEW = (PLAYBOOK.replace("VERSION", version) for version in ("old", "new"))


@pytest.fixture(scope="module")
def editor(server):
    return new_user(server, "editor")


def test_only_a_second_person_of_editor_rank_approves_and_only_once(server, editor):
    name = new_template(server, approval=True)
    run = server.start(template=name)
    limited = new_token(server, editor.name, templates=[name])

    for client in (server, new_user(server, "operator"), limited):
        expect(client.post(f"{run.path}/approve"), 403)
    assert (run.refresh().outcome, run["started_at"]) == (("waiting", "approval"), None)

    with ThreadPoolExecutor() as pool:
        answers = pool.map(editor.post, [f"{run.path}/approve"] * 3)
    assert sorted(each.status_code for each in answers) == [202, 409, 409]
    assert run.wait().outcome == ("successful", None)
    expect(editor.post(f"{run.path}/reject"), 409)
    decisions = "SELECT user FROM audit WHERE target = ? AND action = 'approve'"
    assert server.sql(decisions, run.path[1:]) == [(editor.name,)]


def test_a_rejected_or_canceled_run_never_starts(server, editor):
    name = new_template(server, approval=True)
    rejected, canceled = server.start(template=name), server.start(template=name)

    expect(editor.post(f"{rejected.path}/reject"), 202)
    expect(canceled.post("cancel"), 202)

    for run, reason in ((rejected, "rejected"), (canceled, "user")):
        expect(editor.post(f"{run.path}/approve"), 409)
        assert (run.wait().outcome, run["started_at"]) == (("canceled", reason), None)
    assert rejected["message"] == f"Rejected by {editor.name}."


def test_what_was_approved_runs_though_the_template_and_its_branches_change(
    server, editor, tmp_path
):
    code = Repository(tmp_path / "code", {"site.yml": OLD})
    fleet = Repository(tmp_path / "fleet", {"hosts.ini": "localhost word=before"})
    project, other = (
        server.save(f"/projects/{unique('git')}", git_url=each.url)["name"]
        for each in (code, fleet)
    )
    inventory = server.save(f"/inventories/{other}", project=other, path="hosts.ini")["name"]
    saved = {"project": project, "playbook": "site.yml", "inventory": inventory}
    name = new_template(server, saved, approval=True, ask=["ref"])
    operator = new_user(server, "operator")
    run = operator.start(template=name)
    shown = run["commit"]
    assert shown == code.commit
    assert list(operator.refusal("/runs/preview", template=name, ref="other")) == ["ref"]

    code.push({"site.yml": NEW})
    fleet.push({"hosts.ini": "localhost word=after"})
    server.save(f"/templates/{name}", run=DO_NOTHING)
    expect(editor.post(f"{run.path}/approve"), 202)

    assert (run.wait().returned("msg"), run["commit"]) == (["old before"], shown)


def test_runs_that_wait_count_towards_the_queues_limit(tmp_path):
    app = InProcess(tmp_path, max_queue=1)
    app.save("/users/ben", role="editor")
    request = {"template": new_template(app, approval=True)}

    statuses = [app.post("/runs", json=request).status_code for _ in range(2)]

    app.stop()
    assert statuses == [202, 429]


@pytest.mark.slow
def test_a_folder_project_runs_as_it_was_at_the_launch(server, editor, tmp_path):
    marker = unique("marker")
    folder = write_files(tmp_path / "ops", {"plays/real.yml": OLD, marker: ""})
    (folder / "site.yml").symlink_to(folder / "plays" / "real.yml")
    project = server.save(f"/projects/{unique('folder')}", path=str(folder))["name"]
    saved = {"project": project, "playbook": "site.yml", "extra_vars": {"word": "copy"}}
    run = server.start(template=new_template(server, saved, approval=True))

    def copies():
        return glob.glob(f"projects/.approvals/*/*/{marker}", root_dir=server.instance)

    assert copies()
    write_files(folder, {"plays/real.yml": NEW})
    expect(editor.post(f"{run.path}/approve"), 202)

    assert run.wait().returned("msg") == ["old copy"]
    wait_for(lambda: not copies(), "the copy to be removed")

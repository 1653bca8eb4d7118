"""What saving a template warns of."""

import pytest

from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.client import expect
from tests.support.git import Repository


def warnings_of(server, name=None, run=DO_NOTHING, **body):
    return server.save(f"/templates/{name or unique('w')}", run=run, **body).get("warnings", [])


def test_paths_that_a_git_project_lacks(server, save_project, tmp_path):
    files = {"site.yml": "- hosts: a", "vars/a.yml": "a: 1", "roles/r/play.yml": "- hosts: a"}
    project = save_project(git_url=Repository(tmp_path / "r", files).url)

    def about(**run):
        return " ".join(warnings_of(server, run={"project": project} | run))

    assert "has not been fetched" in about(playbook="site.yml")
    expect(server.get(f"/projects/{project}/playbooks"), 200)

    assert about(playbook="./site.yml", vars_files="vars/a.yml", inventory_paths="vars/") == ""
    assert about(playbook="roles/r/play.yml") == about(playbook="team.ops.hello") == ""
    assert "no playbook `sit.yml`. Did you mean `site.yml`?" in about(playbook="sit.yml")
    assert "no inventory `prod/hosts`" in about(**DO_NOTHING, inventory_paths=["prod/hosts"])
    assert "no file of variables `vars/b.yml`" in about(**DO_NOTHING, vars_files="vars/b.yml")
    assert "not checked" in about(playbook="new.yml", ref="next")


@pytest.mark.parametrize(
    ("survey", "cause"),
    [
        ([{"name": "version"}], "release is no longer asked for"),
        ([], "release is no longer asked for"),
        ([{"name": "release", "type": "integer"}], "release: Give a whole number"),
        ([{"name": "release"}, {"name": "why", "required": True}], "why: This question needs"),
    ],
)
def test_schedules_that_a_new_survey_stops(server, survey, cause):
    name = new_template(server, survey=[{"name": "release", "type": "secret"}])
    server.save(f"/schedules/{name}", template=name, cron="@yearly", extra_vars={"release": "hush"})
    assert warnings_of(server, name, survey=[{"name": "release"}, {"name": "more"}]) == []

    (warning,) = warnings_of(server, name, survey=survey)

    assert warning.startswith(f"The schedule {name} cannot launch")
    assert cause in warning
    assert "hush" not in warning


def test_a_question_that_a_push_can_no_longer_answer(server):
    hook = {"secret": "s"}
    name = new_template(server, survey=[{"name": "webhook_commit"}], webhook=hook)
    survey = [{"name": "commit"}, {"name": "webhook_ref", "type": "integer"}]

    gone, refused = warnings_of(server, name, survey=survey, webhook=hook)

    assert "no longer passes webhook_commit" in gone
    assert "refuse every push" in refused

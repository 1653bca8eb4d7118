import pytest

from tests.support.git import write_files
from webapp.worker.projects.programs import ProjectTrouble
from webapp.worker.projects.requirements import content_key, requirement_files

FILES = {
    "requirements.yml": "- src: vendor/role.tar.gz\n- include: more.yml\n",
    "more.yml": "- src: one\n",
    "collections/requirements.yaml": "collections: [{source: ./tools, type: dir}]",
    "roles/requirements.yml": "# Nothing yet\n",
    "vendor/role.tar.gz": "1",
    "tools/plugins/a.py": "1",
    "site.yml": "1",
}


def key(folder):
    return content_key(folder, requirement_files(folder))


@pytest.mark.parametrize("name", FILES)
def test_the_key_follows_all_that_is_installed_and_nothing_else(tmp_path, name):
    before = key(write_files(tmp_path, FILES))

    after = key(write_files(tmp_path, {name: FILES[name] + "\n# changed"}))

    assert (before == after) == (name in ("site.yml", "roles/requirements.yml"))


def test_a_requirements_file_cannot_be_a_link_to_elsewhere(tmp_path):
    write_files(tmp_path, {"elsewhere": "- a", "project/site.yml": ""})
    (tmp_path / "project/requirements.yml").symlink_to("../elsewhere")

    with pytest.raises(ProjectTrouble, match="leads outside"):
        requirement_files(tmp_path / "project")

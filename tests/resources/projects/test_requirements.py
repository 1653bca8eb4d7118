import pytest

from tests.support.git import write_files
from webapp.worker.projects.programs import ProjectTrouble
from webapp.worker.projects.requirements import ProjectFiles, galaxy_files, galaxy_key, python_key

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
    project = ProjectFiles(folder, folder)
    return galaxy_key(project, galaxy_files(project))


@pytest.mark.parametrize("name", FILES)
def test_the_key_follows_all_that_is_installed_and_nothing_else(tmp_path, name):
    before = key(write_files(tmp_path, FILES))

    after = key(write_files(tmp_path, {name: FILES[name] + "\n# changed"}))

    assert (before == after) == (name in ("site.yml", "roles/requirements.yml"))


def test_a_requirements_file_cannot_be_a_link_to_elsewhere(tmp_path):
    write_files(tmp_path, {"elsewhere": "- a", "project/site.yml": ""})
    (tmp_path / "project/requirements.yml").symlink_to("../elsewhere")

    with pytest.raises(ProjectTrouble, match="leads outside"):
        galaxy_files(ProjectFiles(tmp_path / "project", tmp_path / "project"))


PYTHON_FILES = {
    "infra/requirements.txt": "-r ../shared/base.txt # site.yml\n./lib[a]\n-f wheels\nsix==1.16\n",
    "shared/base.txt": "--constraint=pins.txt\n-r base.txt\n",
    "shared/pins.txt": "six<2",
    "infra/lib/module.py": "1",
    "infra/wheels/a.whl": "1",
    "infra/site.yml": "1",
}


@pytest.mark.parametrize("name", PYTHON_FILES)
def test_a_runtimes_key_follows_what_its_file_includes_and_nothing_else(tmp_path, name):
    project = ProjectFiles(write_files(tmp_path, PYTHON_FILES), tmp_path / "infra")
    before = python_key(project, "requirements.txt")

    write_files(tmp_path, {name: PYTHON_FILES[name] + "\n# changed"})

    assert (python_key(project, "requirements.txt") == before) == name.endswith("site.yml")

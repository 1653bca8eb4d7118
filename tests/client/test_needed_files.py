import pytest

from playdeck.cli.unsent_files import needed_files
from tests.support.git import write_files

FILES = ("roles/web/x", "roles/db/x", "t.yml", "vars/v.yml", "templates/a.j2", "files/f", "run.sh")


@pytest.mark.parametrize(
    ("play", "needed"),
    [
        ("roles: [web, missing]", ["roles/web"]),
        ("roles: [{role: db}]", ["roles/db"]),
        ("tasks: [{ansible.builtin.include_role: {name: web}}]", ["roles/web"]),
        ("tasks: [{block: [{import_role: name=db}]}]", ["roles/db"]),
        ("handlers: [{import_tasks: t.yml}]", ["t.yml"]),
        ("vars_files: [[no.yml, 'vars/{{ stage }}.yml']]", ["vars/v.yml"]),
        ("tasks: [{template: 'src={{ item }}.j2 dest=t.yml'}]", ["templates/a.j2"]),
        ("tasks: [{copy: {src: '{{ playbook_dir }}/files/f'}}]", ["files/f"]),
        ("tasks: [{script: run.sh --now}]", ["run.sh"]),
        ("""vars: {a: "{{ lookup('file', 'f') }}"}""", ["files/f"]),
        ("tasks: [{copy: {src: f, remote_src: true}}, {debug: {msg: t.yml}}]", []),
        ("tasks: [{copy: {content: f, dest: f}}, {[odd]: key}, {script: ''}]", []),
        ("tasks: &again [{block: *again}]", []),
        ("tasks: [{", []),
    ],
)
def test_the_local_files_that_a_play_names_are_found(tmp_path, play, needed):
    write_files(tmp_path, dict.fromkeys(FILES, "") | {"site.yml": f"- hosts: all\n  {play}\n"})

    assert needed_files(tmp_path / "site.yml", tmp_path) == [tmp_path / each for each in needed]


def test_settings_variables_and_imported_playbooks_count_too(tmp_path):
    files = {
        "ansible.cfg": "[defaults]\r\nroles_path = shared:other ; ours\r\n",
        "plays/site.yml": "- import_playbook: web.yml\n- import_playbook: site.yml",
        "plays/web.yml": "- {hosts: all, roles: [web]}",
        **dict.fromkeys(("shared/web/x", "plays/group_vars/all"), ""),
    }

    found = needed_files(write_files(tmp_path, files) / "plays/site.yml", tmp_path)

    wanted = {"ansible.cfg", "plays/web.yml", "shared/web", "plays/group_vars"}
    assert {str(each.relative_to(tmp_path)) for each in found} == wanted

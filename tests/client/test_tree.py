import os
import pty
import re
import subprocess

import pytest

from playdeck.cli.tree.local_tree import LocalTree
from playdeck.cli.unsent_files import warn_of_gaps
from tests.support.buttons import unique
from tests.support.git import Repository, role_repository, vaulted, write_files
from tests.support.machine import BIN
from tests.support.shell import Shell
from tests.support.team import Stage
from tests.support.trees import SAYS

slow = pytest.mark.slow

SHOWN = "{{ inventory_hostname }} {{ colour }} {{ a }} {{ b }} {{ lookup('template', 'w.j2') }}"
FILES = {
    ".gitignore": "*.local.yml\n",
    "ops/ansible.cfg": "[defaults]\nroles_path = roles:../vendor\nstdout_callback = default\n",
    "ops/playbooks/site.yml": "- {hosts: web, gather_facts: false, roles: [web, lib]}\n",
    "ops/roles/web/tasks/main.yml": f'- debug: {{msg: "<{SHOWN}>"}}\n  tags: [show]\n',
    "ops/roles/web/templates/w.j2": "pushed",
    "ops/staging/hosts": "[web]\nweb1\n",
    "ops/staging/more.sh": """#!/bin/sh\necho '{"web": ["web2"], "_meta": {"hostvars": {}}}'\n""",
    "ops/staging/group_vars/web/gone.yml": "colour: stale\n",
    "ops/vars/one.yml": "a: '{{ 1 + 1 }}'\nb: first\n",
    "ops/vars/two.yml": "b: '{{ 2 + 2 }}'\n",
    "shared/colours.yml": "colour: blue\n",
}


@pytest.fixture
def edited(tmp_path):
    repository = Repository(tmp_path / "all", FILES)
    library = role_repository(tmp_path / "lib", "- debug: {msg: <from the submodule>}\n")
    repository.add_submodule("vendor/lib", library)
    (repository.work / "ops/staging/group_vars/web/a.yml").symlink_to(
        "../../../../shared/colours.yml"
    )
    changes = {
        "ops/roles/web/templates/w.j2": "edited",
        "ops/staging/group_vars/web/gone.yml": None,
    }
    write_files(repository.work, changes)
    return repository


def said(output):
    return sorted(re.findall(r'"<(.+)>"', output))


def newest(server):
    return server.get("/runs", params={"per_page": 1}).json()["items"][0]


@slow
def test_a_tree_runs_as_the_terminal_runs_it(server, edited):
    shell = Shell(edited.work / "ops", server.url, server.token)
    flags = ["playbooks/site.yml", "-i", "staging", "-e@vars/one.yml", "-eb=x", "-e@vars/two.yml"]
    pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    local = subprocess.run([BIN / "ansible-playbook", *flags], cwd=shell.folder, **pipes)

    done = shell("run", "--tree", "..", *flags)

    assert (done.returncode, local.returncode) == (0, 0), done.stderr + local.stderr
    assert said(done.stdout) == said(local.stdout)
    assert "web2 blue 2 4 edited" in said(done.stdout)
    assert re.search(r"Sending .*/all: \d+ files, .* packed", done.stderr)
    assert f"commit {edited.commit[:8]} with 1 added, 1 deleted, 1 modified" in done.stderr
    assert "warning" not in done.stderr
    base = newest(server)["tree"]["claimed_base"]
    assert base["commit"] == edited.commit
    assert {"path": "ops/roles/web/templates/w.j2", "status": "modified"} in base["changes"]


@slow
def test_paths_start_where_the_user_stands_or_in_the_tree(server, tmp_path):
    root = write_files(tmp_path / "ops", {"d/site.yml": SAYS, "d/word": "<here>", "hosts": "a\n"})
    write_files(tmp_path, {"outside.yml": SAYS})

    def run(folder, tree, *arguments):
        return Shell(folder, server.url, server.token)("run", "--tree", tree, *arguments)

    for done in (
        run(root / "d", "..", "site.yml", "-i", "../hosts"),
        run(tmp_path, "ops", "ops/d/site.yml", "-i", root / "hosts"),
        run(tmp_path, root, "d/site.yml", "-i", "a,"),
    ):
        assert (done.returncode, "ok: [a]" in done.stdout) == (0, True), done.stderr
    assert "outside the tree" in run(tmp_path, "ops", "outside.yml").stderr
    assert "d/site.yml" in run(root, ".", "d/sight.yml").stderr
    assert "<here>" in run(root, ".", "localhost", "-a", "cat d/word").stdout


@slow
def test_an_editor_of_one_environment_sends_a_tree_for_a_project(new_server, tmp_path):
    server = new_server().up()
    stage = Stage(server, tmp_path)
    repository = Repository(tmp_path / "all", {"ops/site.yml": SAYS, "ops/word": "<in ops>"})
    server.save("/projects/shop", git_url=repository.url, directory="ops")
    shell = Shell(repository.work, server.url, stage.lead.token)

    done = shell("run", "--tree", ".", "--project", "shop", "site.yml", "-i", stage.name)

    assert done.returncode == 0, done.stderr
    assert newest(server)["tree"]["directory"] == "ops"


@slow
def test_an_ignored_file_is_sent_only_if_it_is_named(server, edited):
    ignored = {"vars/my.local.yml": "{a: mine, b: 0}", "staging/group_vars/web/z.local.yml": "x: 1"}
    shell = Shell(write_files(edited.work / "ops", ignored), server.url, server.token)
    flags = ["playbooks/site.yml", "-i", "staging", "-e", "@vars/my.local.yml"]

    done = shell("run", "--tree", "..", *flags)

    assert "web1 blue mine 0 edited" in said(done.stdout)
    assert re.search("warning: not sent.*: staging/group_vars/web/z.local.yml\n", done.stderr)


def test_ignored_variables_of_the_inventory_in_ansible_cfg_are_named(tmp_path, capsys):
    files = {".gitignore": "host_vars", "ansible.cfg": "[defaults]\ninventory = d/hosts"}
    root = Repository(tmp_path / "ops", files | {"d/hosts": "a", "d/host_vars/a": ""}).work

    warn_of_gaps(LocalTree(root, None), {})

    assert capsys.readouterr().err.endswith("ops/d/host_vars\n")


def test_an_ignored_file_of_a_password_lookup_is_named(tmp_path, capsys):
    lookup = "password: \"{{ lookup('password', inventory_dir ~ '/credentials/db') }}\""
    files = {".gitignore": "credentials", "d/hosts": "a", "d/group_vars/all": lookup}
    root = Repository(tmp_path / "ops", files | {"d/credentials/db": "mine"}).work

    warn_of_gaps(LocalTree(root, None), {"inventory_paths": ["d/hosts"]})

    assert capsys.readouterr().err.endswith("ops/d/credentials/db\n")


@slow
def test_a_playbook_that_is_sent_alone_says_what_stays_behind(server, tmp_path):
    name = unique("staging")
    server.save(f"/inventories/{name}", inventory=["saved"])
    play = "- {hosts: all, gather_facts: false, tasks: [{include_role: {name: web}, when: false}]}"
    shell = Shell(write_files(tmp_path, {"site.yml": play}), server.url, server.token)
    assert "warning" not in shell("run", "site.yml", "-i", name, "--list-hosts").stderr
    write_files(
        tmp_path, dict.fromkeys(("roles/web/tasks/main.yml", "ansible.cfg", f"{name}/hosts"), "")
    )

    done = shell("run", "site.yml", "-i", name)

    assert done.returncode == 0
    assert re.search(
        r"only site.yml is sent, and not ansible.cfg, roles/web.*--tree \.", done.stderr
    )
    assert f"{name} means the saved inventory, and not the folder" in done.stderr
    assert "give --tree one that holds it" in done.stderr
    whole = shell("run", "--tree", ".", "site.yml", "-i", name, "--list-tasks")
    assert f"{name} means the tree's inventory, and not the saved one" in whole.stderr


@slow
def test_a_terminal_shows_the_progress(server, tmp_path):
    write_files(tmp_path, {"site.yml": SAYS, "noise": os.urandom(300_000)})
    env, (ours, theirs) = Shell(tmp_path, server.url, server.token).env, pty.openpty()
    command = [BIN / "playdeck", "run", "--tree", tmp_path, "site.yml", "--syntax-check"]

    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=theirs)

    shown = os.read(ours, 1 << 16)
    for each in (ours, theirs):
        os.close(each)
    assert done.stdout == b"playbook: site.yml\n"
    assert b" 40%" in shown and b"100%" in shown


@slow
def test_syntax_check_and_list_tags_agree_with_the_terminal(server, tmp_path):
    tasks = "[{ping: , tags: [b, a]}, {block: [{ping: }], tags: c}, {ping: , tags: [never, d]}]"
    files = {"site.yml": f"- {{hosts: web, tags: p, tasks: {tasks}}}", "bad.yml": "- host: all"}
    shell = Shell(write_files(tmp_path, files), server.url, server.token)
    command = [BIN / "ansible-playbook", "site.yml", "--list-tags"]
    pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    local = subprocess.run(command, cwd=tmp_path, **pipes).stdout

    tags = shell("run", "site.yml", "--list-tags").stdout.split()
    good = shell("run", "site.yml", "--syntax-check")
    bad = shell("run", "--tree", ".", "bad.yml", "--syntax-check", "-i", "a,", "-l", "nobody")

    assert f"TASK TAGS: [{', '.join(tags)}]" in local
    assert (good.returncode, good.stdout) == (0, "playbook: site.yml\n")
    assert (bad.returncode, "'host'" in bad.stderr, "bad.yml" in bad.stderr) == (2, True, True)
    assert shell("run", "bad.yml", "--list-tags").returncode == 2


@slow
def test_vault_ids_come_from_files_and_scripts(server, tmp_path):
    files = {
        "one.yml": vaulted("a: 1", "password-one"),
        "two.yml": vaulted("b: 2", "password-of-prod"),
        "pass": "password-one\r\n",
        "keys-client.sh": '#!/bin/sh\necho "password-of-$2"\n',
        "broken": "#!/bin/sh\nexit 3\n",
    }
    shell = Shell(write_files(tmp_path, files), server.url, server.token)
    asked = ["run", "localhost", "-m", "debug", "-a", "msg=<{{a+b}}>", "-e@one.yml", "-e@two.yml"]

    done = shell(*asked, "--vault-id", "dev@pass", "--vault-id", "prod@keys-client.sh")

    assert said(done.stdout) == ["3"], done.stderr
    assert "exit code 3" in shell(*asked, "--vault-id", "broken").stderr


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_gets_completion(shell):
    def ask(instruction, **words):
        env = os.environ | {"_PLAYDECK_COMPLETE": f"{shell}_{instruction}"} | words
        return subprocess.run([BIN / "playdeck"], env=env, capture_output=True, text=True).stdout

    def complete(line):
        last = line.rpartition(" ")[2] if shell == "fish" else str(line.count(" "))
        return ask("complete", COMP_WORDS=line, COMP_CWORD=last)

    assert "--syntax-check" in complete("playdeck run --syn")
    assert complete("playdeck run --tree o").startswith("dir")
    assert complete("playdeck run si").startswith("file")

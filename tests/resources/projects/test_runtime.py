"""A project's own Python environment."""

import importlib.metadata
import json
import os
import time
from hashlib import sha256
from types import SimpleNamespace

import pytest

from tests.support.client import expect
from tests.support.git import Repository, write_files
from tests.support.machine import files_under, program
from tests.support.waiting import wait_for

SERVERS_ANSIBLE = importlib.metadata.version("ansible-core")
PLUGINS = {
    "filter_plugins/f.py": """import greeting
class FilterModule:
    def filters(self):
        return {"greet": lambda name: f"{greeting.WORD} {name}"}
""",
    "lookup_plugins/word.py": """import greeting
from ansible.plugins.lookup import LookupBase
class LookupModule(LookupBase):
    def run(self, terms, variables=None):
        return [greeting.WORD]
""",
    "library/word.py": """#!/usr/bin/python
import greeting
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({}).exit_json(msg=greeting.WORD)
""",
    "inventory_plugins/words.py": """import greeting
from ansible.plugins.inventory import BaseInventoryPlugin
class InventoryModule(BaseInventoryPlugin):
    NAME = "words"
    def parse(self, inventory, loader, path, cache=True):
        inventory.add_host(greeting.WORD)
""",
    "hosts.yml": "plugin: words\n",
    "site.yml": """- hosts: localhost
  gather_facts: false
  tasks:
    - debug: {msg: "{{ 'you' | greet }} {{ lookup('word') }} {{ groups.all | join }}"}
    - word:
""",
    "requirements.txt": "\ufeff# Saved by Notepad\r\ngreeting\r\n",
}
SITE = {"playbook": "site.yml", "inventory_paths": "hosts.yml"}
NOTHING = {"module": "debug", "hosts": "localhost"}
READ_OWN = "python -c 'import own; print(own.SAW)'"


def own_package(expression):
    """Its module has what the expression gave while it was built."""
    backend = f"""import os, zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(folder + '/own-1-py3-none-any.whl', 'w') as wheel:
        wheel.writestr('own.py', 'SAW = ' + repr({expression}))
        wheel.writestr('own-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: own\\nVersion: 1')
        wheel.writestr('own-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true')
        wheel.writestr('own-1.dist-info/RECORD', '')
    return 'own-1-py3-none-any.whl'
"""
    build = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    return {"backend.py": backend, "pyproject.toml": build}


@pytest.fixture(scope="module")
def built(server, save_project, index, tmp_path_factory):
    index.add("greeting", code="WORD = 'hello'")
    repository = Repository(tmp_path_factory.mktemp("runtime") / "r", PLUGINS)
    body = {"python_requirements": "requirements.txt", "credential": index.credential}
    name = save_project(git_url=repository.url, **body)
    runs = [server.start(project=name, **SITE) for _ in range(3)]
    return SimpleNamespace(name=name, git=repository, runs=[each.wait() for each in runs])


@pytest.fixture
def project_with(save_project, index, tmp_path):
    def save(requirements, credential=index.credential):
        folder = write_files(tmp_path, {"requirements.txt": requirements})
        body = {"python_requirements": "requirements.txt", "credential": credential}
        return save_project(path=str(folder), **body)

    return save


def runtimes(server):
    return set(server.instance.glob("projects/.cache/*/runtimes/*"))


def test_plugins_and_tasks_find_its_libraries_on_the_servers_ansible(built):
    for run in built.runs:
        assert run.returned("msg") == ["hello you hello hello", "hello"], run.log()
        assert run["ansible_version"] == SERVERS_ANSIBLE


def test_runs_that_start_together_build_it_once(built):
    logs = [run.log() for run in built.runs]

    assert sum("+ greeting==1.0" in log for log in logs) == 1
    assert sum("Using the cached runtime of requirements.txt" in log for log in logs) == 2


def test_it_holds_no_token_and_none_of_the_servers_libraries(server, built, index):
    run = server.run(
        project=built.name, hosts="localhost", module="raw", args="python -c 'import flask'"
    )

    assert "No module named 'flask'" in run.returned("stderr")[0]
    stored = files_under(server.instance / "projects").values()
    assert not any(index.token.encode() in each for each in stored)
    assert not any(index.token in each.log() for each in built.runs)


@pytest.mark.slow
def test_it_can_use_the_servers_mitogen_and_gives_a_store_its_libraries(server, built):
    credential = {
        "env": {"WORD": {"lookup": "pipe", "terms": ["python -c 'import greeting; print(7)'"]}}
    }

    run = server.run(
        project=built.name,
        module="ping",
        hosts="localhost",
        strategy="mitogen",
        credential=credential,
    )

    assert run.returned("ping") == ["pong"], run.log()


def test_without_it_nothing_changes_and_the_run_says_what_to_set(server, save_project, built):
    name = save_project(git_url=built.git.url)

    runs = [server.start(project=name, **each) for each in (SITE, {"playbook": "site.yml"})]

    for run in runs:
        advice = f"Set `python_requirements` of project {name} to requirements.txt."
        assert run.wait()["message"].endswith(advice), run.log()
        assert run["ansible_version"] == SERVERS_ANSIBLE


@pytest.mark.slow
def test_a_new_content_is_built_anew_and_the_unused_is_cleared(server, built, index):
    index.add("greeting", "2.0", code="WORD = 'howdy'")
    assert "hello" in server.run(project=built.name, **SITE).returned("msg")
    old = runtimes(server)
    for path in old:
        os.utime(path, (0, time.time() - 31 * 24 * 60 * 60))
    built.git.push({"requirements.txt": "greeting>=2\n"})

    assert "howdy" in server.run(project=built.name, **SITE).returned("msg")
    assert runtimes(server) and not runtimes(server) & old


@pytest.mark.parametrize(
    ("requirements", "cause"),
    [
        ("no-such-package", "no-such-package was not found"),
        ("ansible-core==2.15.13", "playdeck runs ansible-core 2.16 to 2.22"),
        ("ansible-core>=2.23", "playdeck runs ansible-core 2.16 to 2.22"),
        ("ansible==2.9.27", "playdeck runs ansible-core 2.16 to 2.22"),
        ("future_only", "It needs another Python"),
        ("six\n=== what", "requirements.txt"),
    ],
)
def test_a_failed_build_says_why_and_leaves_nothing(
    server, project_with, index, requirements, cause
):
    index.add("future_only", needs_python=">=4")
    before = runtimes(server)

    run = server.run(project=project_with(requirements), **NOTHING)

    assert run.outcome == ("error", "bad_project")
    assert cause in run["message"]
    assert runtimes(server) == before


@pytest.mark.slow
@pytest.mark.slow
def test_a_file_may_require_hashes(server, project_with, index):
    lines = ["--require-hashes"]
    for wheel in index.own_wheels:
        name, version = wheel.name.split("-")[:2]
        # The oldest Ansible may have brought another build of the same version.
        builds = (each for each in wheel.parent.iterdir() if each.suffix == ".whl")
        hashes = (f"--hash=sha256:{sha256(each.read_bytes()).hexdigest()}" for each in builds)
        lines.append(" ".join([f"{name}=={version}", *hashes]))

    run = server.run(project=project_with("\n".join(lines)), **NOTHING)

    assert run["status"] == "successful", run.log()


def test_a_wrong_token_is_named_and_not_shown(server, project_with, index):
    text = f"--index-url {index.url('${TOKEN}')}\ngreeting\n"
    name = project_with(text, {"env": {"TOKEN": "a-stale-token", "no_proxy": "127.0.0.1"}})

    problem = expect(server.post(f"/projects/{name}/sync"), 422)

    assert "401" in problem["detail"] and "a-stale-token" not in problem["detail"]
    assert "playdeck runs ansible-core" not in problem["detail"]


@pytest.mark.slow
def test_an_editable_git_line_works_and_the_repositorys_uv_settings_do_not_apply(
    server, save_project, index, tmp_path
):
    library = Repository(tmp_path / "library", own_package("'from git'"))
    files = {"requirements.txt": f"-e git+{library.url}@main#egg=own\n"}
    files["pyproject.toml"] = "[tool.uv]\nrequired-version = '==0.0.1'\nno-index = true\n"
    body = {"python_requirements": "requirements.txt", "credential": index.credential}
    project = save_project(git_url=Repository(tmp_path / "r", files).url, **body)

    run = server.run(project=project, hosts="localhost", tasks=[{"raw": READ_OWN}])

    assert run.returned("stdout") == ["from git\n"], run.log()


@pytest.mark.slow
def test_a_first_syntax_check_shows_the_build_and_waits_for_it(server, project_with, index):
    index.add("awaited")
    request = NOTHING | {"project": project_with("awaited")}
    index.answering.clear()
    try:
        with server.stream("POST", "/runs/preview/progress", json=request) as response:
            lines = map(json.loads, response.iter_lines())
            assert any("Building the runtime" in each["text"] for each in lines)
            index.answering.set()
            *_, last = lines
    finally:
        index.answering.set()

    assert last["hosts"] == ["localhost"]


def test_a_build_can_be_canceled(server, project_with, index):
    before = runtimes(server)
    index.answering.clear()
    try:
        run = server.start(project=project_with("never-answered"), **NOTHING)
        wait_for(lambda: "/never-answered/" in index.asked, "uv to ask")
        expect(run.post("cancel"), 202)
        assert run.wait()["status"] == "canceled"
    finally:
        index.answering.set()

    assert "Building the runtime from requirements.txt" in run.log()
    assert runtimes(server) == before


@pytest.mark.slow
def test_in_the_sandbox_neither_its_build_nor_its_run_can_reach_the_server(
    new_server, index, tmp_path
):
    program("bwrap")
    server = new_server(sandbox=True).up()
    index.add("greeting", code="WORD = 'hello'")
    package = own_package(f"os.path.exists('{server.instance}/secret.key')")
    files = {f"own/{name}": text for name, text in package.items()}
    files |= {"requirements.txt": "greeting==1.0\n./own\n"}
    files["ansible.cfg"] = "[defaults]\nfact_caching = jsonfile\nfact_caching_connection = facts\n"
    body = {"python_requirements": "requirements.txt", "credential": index.credential}
    server.save("/projects/p", git_url=Repository(tmp_path / "r", files).url, **body)
    tasks = [
        {"raw": "python -c 'import own, greeting; print(own.SAW, greeting.WORD)'"},
        {"raw": 'touch "$VIRTUAL_ENV/x" || find .git/objects -type f -links +1'},
        {"set_fact": {"kept": "a fact", "cacheable": True}},
    ]

    run = server.run(project="p", hosts="localhost", tasks=tasks)
    later = server.run(project="p", **NOTHING, args="var=kept")

    assert run.returned("stdout")[:2] == ["False hello\n", ""], run.log()
    assert "Read-only" in run.returned("stderr")[1]
    assert later.returned("kept") == ["a fact"]

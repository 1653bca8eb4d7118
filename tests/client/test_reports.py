"""What the terminal and a pull request are told."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support.buttons import unique
from tests.support.git import write_files
from tests.support.machine import ROOT, lacking
from tests.support.receiver import Receiver
from tests.support.requests import local_hosts
from tests.support.shell import Shell, commands_in

PING = {"module": "ping", "hosts": "localhost"}
HOSTILE = "@everyone ```\n# Big <img src=x> [link](http://a.example)\n/merge"


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.fixture
def shell(server, tmp_path):
    server.save("/inventories/staging", inventory=local_hosts("a", "b", "c"))
    return Shell(tmp_path, server.url, server.token)


def site(tmp_path, *more):
    write = {"copy": {"content": "port=81\n", "dest": f"{tmp_path}/out/settings"}, "tags": "conf"}
    play = {"name": "Site", "hosts": "all", "gather_facts": False, "tasks": [write, *more]}
    (tmp_path / "out").mkdir(exist_ok=True)
    write_files(tmp_path, {"site.yml": json.dumps([play])})


def test_group_prints_each_output_once(shell):
    command = "echo {{ 'odd' if inventory_hostname == 'b' else 'same' }}"

    done = shell(
        "run", "all", "-m", "raw", "-a", command, "-i", "staging", "--group", "--exit-code"
    )

    expected = "TASK [raw]\nchanged on 2: a, c\n    same\nchanged on 1: b\n    odd\n"
    assert (done.stdout, done.returncode) == (expected, 5)


@pytest.mark.slow
def test_group_takes_a_pipeline_step_by_step(shell, server):
    command = {"module": "raw", "args": "echo same", "hosts": "all", "inventory": "staging"}
    server.save("/templates/echo", run=command)
    undo = {"name": "undo", "template": "echo", "when": "failure"}
    server.save("/templates/echoes", steps=[{"name": "say", "template": "echo"}, undo])

    done = shell("run", "--template", "echoes", "--group")

    said = "TASK [raw]\nchanged on 3: a, b, c\n    same\n"
    assert done.stdout == f"STEP [say] successful\n{said}STEP [undo] skipped\n"


def test_a_summary_counts_what_it_lists_and_is_no_part_of_the_tree(shell, server, tmp_path):
    site(tmp_path, {"command": "true"})

    shell("run", "--tree", ".", "site.yml", "-i", "staging", "-C", "--summary", "summary.md")

    assert "3 would change, 0 failed, 3 not fully checked" in (tmp_path / "summary.md").read_text()
    assert server.all_of("/runs")[0]["tree"]["files"] == 1


def test_bad_input_is_refused_before_anything_runs(shell, server):
    before = len(server.all_of("/runs"))
    assert "24h" in shell("changes", "--since", "yesterday").stderr
    assert shell("run", "localhost", "-m", "ping", "--summary", "no/such/folder").returncode == 2
    assert shell("search", " ").returncode == 2
    server.save("/templates/data", run=PING, survey=[{"name": "d", "type": "data"}])
    assert "d takes JSON" in shell("run", "--template", "data", "-e", "d=[1,").stderr
    assert len(server.all_of("/runs")) == before


@pytest.mark.slow
def test_the_history_from_a_terminal(shell, server, tmp_path):
    word = unique("word")
    site(tmp_path, {"pause": {"prompt": "Word"}, "when": "not ansible_check_mode"})
    listed = shell("run", "site.yml", "-i", "staging", "--list-tasks").stdout
    assert "  play #1 (all): Site\tTAGS: []\n    tasks:\n      copy\tTAGS: [conf]\n" in listed
    dry = shell("run", "site.yml", "-i", "staging", "-CD", "-d").stdout.strip()
    shell("logs", "-f", dry)
    assert "a: drifted\n  would change: copy" in shell("drift", dry).stdout
    assert json.loads(shell("hosts", "--drifted", "--json").stdout.splitlines()[0])["name"] == "a"
    run = server.start(plays=(tmp_path / "site.yml").read_text(), inventory="staging", limit="b")
    run.wait_for(status="waiting")

    assert json.loads(shell("answer", run["id"], word, "--json").stdout)["id"] == run["id"]

    run.wait()
    assert shell("answer", run["id"], "again").returncode == 2
    assert shell("search", word).stdout.splitlines()[1].startswith(f"{run['id']} ")
    (_, row) = shell("changes", "--since", "24h", "--path", tmp_path).stdout.splitlines()
    assert row.split()[2:] == [str(run["id"]), "admin", "b", "copy", f"{tmp_path}/out/settings"]
    assert shell("changes", "--since", "soon").returncode == 2


@pytest.mark.slow
def test_a_summary_keeps_a_hosts_text_in_code_and_says_what_it_left_out(server, tmp_path):
    large = {"copy": {"content": "line\n" * 2000, "dest": f"{tmp_path}/{{{{ 'file' }}}}"}}
    tasks = [*[large] * 11, {"command": "true"}, {"name": HOSTILE, "fail": {"msg": HOSTILE}}]
    run = server.run(tasks=tasks, hosts="localhost", check=True, diff=True)

    text = server.get(f"{run.path}/summary.md").text

    assert len(text) <= 60_000 and "There is no room here for" in text
    assert all(each in text for each in ("### Failures", "### Could not be checked", "+line"))
    outside = re.sub(r"(?ms)^(`{3,})\w*$.*?^\1$|`[^`\n]*`", "", text)
    assert HOSTILE in text and not any(each in outside for each in ("@", "<", "/merge", "# Big"))


@pytest.mark.slow
@pytest.mark.parametrize(("fails", "code"), [(False, 0), (True, 1)])
def test_the_jobs_of_the_guide_comment_on_a_pull_request(shell, tmp_path, fails, code):
    site(tmp_path, {"fail": None, "when": fails})
    github, gitlab = (
        yaml.safe_load(each) for each in commands_in("guides/pull-requests.md", "yaml")
    )
    scripts = github["jobs"]["dry-run"]["steps"][-1]["run"], *gitlab["dry-run"]["script"]
    with Receiver() as forge:
        env = dict.fromkeys(["GITHUB_API_URL", "CI_API_V4_URL"], forge.url) | shell.script_env
        env |= dict.fromkeys(["NUMBER", "CI_PROJECT_ID", "CI_MERGE_REQUEST_IID"], "7")
        env |= {"GITHUB_REPOSITORY": "team/ops", "COMMENT_TOKEN": "a token"}
        for script in scripts:
            done = subprocess.run(
                ["bash", "-ec", script], env=env, cwd=tmp_path, capture_output=True
            )
            assert done.returncode == code, done.stderr

    paths = ["/repos/team/ops/issues/7/comments", "/projects/7/merge_requests/7/notes"]
    assert [each.path for each in forge.received] == paths
    for each in forge.received:
        assert each.json["body"].count("+port=81") == 1 and "`a`, `b`, `c`" in each.json["body"]


def test_actionlint_finds_no_fault_in_the_guides_job():
    path = f"{ROOT}/.venv/tools/actionlint/bin:{os.environ['PATH']}"
    actionlint = shutil.which("actionlint", path=path) or lacking("actionlint is not installed")

    done = subprocess.run(
        [actionlint, "-"],
        input=commands_in("guides/pull-requests.md", "yaml")[0],
        text=True,
        capture_output=True,
    )

    assert done.returncode == 0, done.stdout

import os

import pytest

from tests.support.buttons import new_template
from tests.support.client import expect
from tests.support.git import Repository, write_files
from tests.support.kept_files import contents, left_out, shell
from tests.support.machine import CASES
from tests.support.users import new_token

slow = pytest.mark.slow
LOCAL = {"hosts": "localhost"}


def test_a_failed_run_keeps_its_files_masked_whatever_their_names(server):
    script = r"""mkdir -p 'a b/c' && echo 'is {{ token }}' > 'a b/c/it'"'"'s "so"?#%41.html' &&
        printf '\0{{ token }}' > binary && : > .empty && printf 'caf\351 {{ token }}' > latin &&
        echo 1 > "$(printf 'caf\351')" && echo 2 > "$(printf 'two\nlines ✓')" &&
        echo 3 > {{ token }}.txt && false"""

    run = server.run(**LOCAL, tasks=[shell(script)], secret_vars={"token": "t0ken-in-files"})

    assert run["status"] == "failed"
    assert contents(run) == {
        'a b/c/it\'s "so"?#%41.html': b"is ********\n",
        "binary": b"\0t0ken-in-files",
        ".empty": b"",
        "latin": b"caf\xe9 ********",
        "caf\\xe9": b"1\n",
        "two\nlines ✓": b"2\n",
        "********.txt": b"3\n",
    }
    headers = server.get(f"/runs/{run['id']}/files/two%0Alines ✓").headers
    assert (headers["Content-Type"], headers["Content-Disposition"]) == (
        "application/octet-stream",
        "attachment; filename=\"two_lines _\"; filename*=UTF-8''two%0Alines%20%E2%9C%93",
    )
    expect(server.get(f"/runs/{run['id']}/files/a b"), 404)
    expect(server.delete(f"/runs/{run['id']}"), 204)
    for table in ("kept_files", "kept_parts"):
        assert server.sql(f"SELECT 1 FROM {table} WHERE run_id = ?", run["id"]) == []


def test_a_green_run_names_a_file_that_ends_with_its_folder(server):
    args = {"src": __file__, "dest": "backups/", "flat": True}

    run = server.run(module="fetch", args=args, hosts="localhost")

    assert run["message"].startswith("Gone with the run's folder: backups/test_kept_files.py.")


def test_ansibles_own_log_is_not_named_as_lost(server, save_project, tmp_path):
    files = {"ansible.cfg": "[defaults]\nlog_path = ./ansible.log"}
    project = save_project(git_url=Repository(tmp_path / "site", files).url)

    run = server.run(module="raw", args="ls", hosts="localhost", project=project)

    assert "ansible.log" in run.returned("stdout")[0] and run["message"] is None


@slow
def test_no_link_leads_out_and_no_special_file_is_read(server, tmp_path):
    write_files(tmp_path, {"outside/private.txt": "private"})
    script = f"""echo 1 > real && ln -s real alias && ln -s . circle && ln -s nowhere broken &&
        ln -s {tmp_path}/outside/private.txt file && ln -s {tmp_path}/outside folder &&
        ln -s ../events.jsonl events && mkfifo pipe && ln -s {tmp_path}/outside $PROJECT/out &&
        echo more >> {tmp_path}/outside/private.txt"""

    run = server.run(**LOCAL, tasks=[shell(script)], keep_files="out/*.txt")

    assert contents(run) == {"alias": b"1\n", "real": b"1\n"}
    assert left_out(run) == [
        "broken cannot be read: No such file or directory",
        *(f"{name} leads out of the run's folders" for name in ("events", "file", "folder")),
        "pipe is not a regular file",
        "out/*.txt matches no file that the run wrote",
    ]
    assert "not kept: pipe is not a regular file" in run.log()


@slow
def test_the_folder_itself_cannot_be_turned_into_a_link(server, tmp_path):
    write_files(tmp_path, {"private.txt": "private"})

    run = server.run(**LOCAL, tasks=[shell(f"cd .. && rmdir files && ln -s {tmp_path} files")])

    assert (run["status"], contents(run)) == ("successful", {})


@slow
@pytest.mark.parametrize("kind", ["git", "folder"])
def test_a_pattern_keeps_only_what_the_run_wrote(server, save_project, tmp_path, kind):
    more = """    - raw: >-
        cd {{ playbook_dir }} && mkdir -p out/deep && echo new > out/deep/new.log &&
        echo again >> out/grown.log && echo no > out/other.txt &&
        echo own > {{ playdeck_files }}/report.csv
"""
    files = {"site.yml": (CASES / "outputs" / "site.yml").read_text() + more, "old.csv": "old"}
    files |= {"out/old.log": "old", "out/grown.log": "once\n"}
    files = {f"ops/{name}": text for name, text in files.items()}
    if kind == "git":
        source = {"git_url": Repository(tmp_path / "git", files).url}
    else:
        source = {"path": str(write_files(tmp_path, files))}
    project = save_project(**source, directory="ops")

    run = server.run(project=project, playbook="site.yml", keep_files=["*.csv", "**/*.log"])

    assert (run["outputs"], left_out(run)) == ({"release": "2.0.7"}, [])
    assert contents(run) == {
        "report.csv": b"own\n",
        "(2) report.csv": b"host,state\nweb1,up\n",
        "out/deep/new.log": b"new\n",
        "out/grown.log": b"once\nagain\n",
    }


@slow
def test_a_canceled_run_keeps_what_it_wrote_and_not_its_own_playbook(server, gate):
    tasks = [shell("echo 1 > early && echo 2 > $PROJECT/beside"), gate.task]
    run = server.start(**LOCAL, tasks=tasks, keep_files=["**", ".*"])
    gate.wait_until_reached()

    run.post("cancel")

    assert (run.wait()["status"], contents(run)) == (
        "canceled",
        {"early": b"1\n", "beside": b"2\n"},
    )


@slow
def test_past_the_limits_the_run_says_what_was_left_out(new_server, tmp_path):
    server = new_server(max_kept_bytes=6_000_000, max_kept_files=3).up()
    write_files(tmp_path, {"large": (large := os.urandom(5_000_000))})
    script = f"cp {tmp_path}/large a; cp a b; touch c d; seq -f e%03g 150 | xargs touch"

    run = server.run(**LOCAL, tasks=[shell(script)])

    assert contents(run) == {"a": large, "c": b"", "d": b""}
    notes = left_out(run)
    assert [notes[0], notes[1], notes[-1]] == [
        "b has 5,000,000 bytes, and does not fit in the 6,000,000 of a run "
        "(PLAYDECK_MAX_KEPT_BYTES)",
        "e001 is past the 3 files of a run (PLAYDECK_MAX_KEPT_FILES)",
        "and 51 more",
    ]


@slow
def test_a_limited_token_reads_only_its_own_templates_files(server):
    own, other = (new_template(server, LOCAL | {"tasks": [shell("echo 1 > f")]}) for _ in "12")
    token = new_token(server, "admin", templates=[own])
    runs = [server.start(template=each) for each in (own, other)]

    for run, status in zip(runs, (200, 403), strict=True):
        paths = (f"/runs/{run.wait()['id']}/files{rest}" for rest in ("", "/f"))
        assert [token.get(path).status_code for path in paths] == [status, status]


@pytest.mark.parametrize("pattern", ["/etc/*", "../*", "a/../b", "**/a/**/b/**"])
def test_a_pattern_that_leaves_the_project_or_has_no_end_is_refused(server, pattern):
    assert "keep_files" in str(server.refusal(**LOCAL, module="ping", keep_files=["a", pattern]))

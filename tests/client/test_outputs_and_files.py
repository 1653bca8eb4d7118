import json

import pytest

from tests.support import kept_files
from tests.support.shell import Shell


@pytest.fixture
def shell(server, tmp_path):
    return Shell(tmp_path, server.url, server.token)


@pytest.fixture
def run_id(shell, tmp_path):
    tasks = [
        {"set_stats": {"data": {"release": "2.0.7", "ports": [80]}}},
        {"set_stats": {"data": {"up": True}, "per_host": True}},
        kept_files.shell("mkdir sub && echo 1 > 'sub/a [b]#' && echo 22 > $PROJECT/report.csv"),
    ]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks}
    (tmp_path / "site.yml").write_text(json.dumps([play]))
    return int(shell("run", "site.yml", "--keep-files", "*.csv").stderr.split()[1].rstrip(":"))


def test_outputs_are_printed_for_a_script(shell, run_id):
    assert json.loads(shell("outputs", run_id).stdout) == {"release": "2.0.7", "ports": [80]}
    assert shell("outputs", run_id, "release").stdout == "2.0.7\n"
    assert shell("outputs", run_id, "up", "--host", "localhost").stdout == "true\n"
    assert "It has ports, release." in shell("outputs", run_id, "relaese").stderr


def test_files_are_listed_and_downloaded(shell, run_id, tmp_path):
    assert shell("files", run_id, "*.csv").stdout.split() == ["3", "report.csv"]
    assert shell("files", run_id, "*.pdf").returncode == 2

    assert shell("files", run_id, "--to", "out").returncode == 0

    saved = {each.name: each.read_text() for each in tmp_path.glob("out/**/*") if each.is_file()}
    assert saved == {"report.csv": "22\n", "a [b]#": "1\n"}


def test_nothing_is_written_outside_the_folder(server, shell, run_id, tmp_path):
    for name in ("out", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "out" / "sub").symlink_to(tmp_path / "elsewhere")
    server.sql(
        "UPDATE kept_files SET path = '../elsewhere/x' WHERE run_id = ? AND size = 3", run_id
    )

    for pattern in ("sub/*", "../*"):
        assert "would lead out of out" in shell("files", run_id, pattern, "--to", "out").stderr

    assert list((tmp_path / "elsewhere").iterdir()) == []

"""What differs between the machines that teams have."""

import sqlite3

import pytest

from tests.support.git import write_files
from webapp.core.instance import StartupError
from webapp.core.storage.schema import migrate

PING = {"module": "ping", "hosts": "localhost"}


@pytest.mark.slow
def test_a_locale_that_is_not_installed_does_no_harm(new_server):
    env = {"LANG": "xx_XX.UTF-8", "LC_TIME": "yy_YY.UTF-8", "LC_ALL": ""}

    assert new_server(env=env).up().run(**PING)["status"] == "successful"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
        ("raise GeneratorExit('out of the blue')", "out of the blue"),
    ],
)
def test_a_crash_in_ansibles_process_names_its_cause(server, save_project, tmp_path, code, cause):
    folder = write_files(tmp_path, {"vars_plugins/crash.py": code})

    run = server.run(project=save_project(path=str(folder)), **PING)

    assert run["status"] == "error" and cause in run["message"], run.log()


def test_an_sqlite_without_trigrams_is_refused_in_one_line(tmp_path, monkeypatch):
    class Older(sqlite3.Connection):
        def execute(self, statement):
            return super().execute(statement.replace("trigram", "unknown"))

    monkeypatch.setattr(sqlite3, "connect", Older)

    with pytest.raises(StartupError, match=r"^It needs SQLite 3\.34 or newer[^\n]*$"):
        migrate(tmp_path / "playdeck.db")
    assert list(tmp_path.iterdir()) == []

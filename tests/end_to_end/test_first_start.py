import re
import subprocess

import httpx
import pytest

from tests.support.client import Client, expect
from tests.support.machine import BIN


@pytest.mark.slow
def test_plain_gunicorn_is_a_whole_server_with_a_first_admin(new_server):
    server = new_server(as_shipped=True, command=[BIN / "gunicorn", "wsgi:app"]).up()

    assert server.run(module="debug", hosts="localhost")["status"] == "successful"
    assert server.instance.stat().st_mode & 0o777 == 0o700
    assert (server.instance / "admin.token").stat().st_mode & 0o777 == 0o600
    assert server.token not in str(server.sql("SELECT * FROM tokens"))
    for token in (None, "wrong"):
        with Client(server.url, token) as stranger:
            expect(stranger.get("/runs"), 401)

    link = re.search(r"http://\S+/setup\S+", server.log_text())[0]
    with httpx.Client(trust_env=False) as browser:
        csrf = re.search(r'name="csrf_token" value="([^"]+)"', browser.get(link).text)[1]
        chosen = browser.post(link, data={"password": "a good password", "csrf_token": csrf})
        assert chosen.status_code == 303
        assert browser.get(f"{server.url}/api/v1/runs").status_code == 200
        assert browser.post(f"{server.url}/api/v1/runs/1/rerun").status_code == 403
        assert browser.get(link).status_code == 404


def test_a_wrong_setting_stops_the_start_with_its_name(new_server):
    server = new_server(max_runs="many")

    assert server.launch().process.wait(90) != 0
    assert "playdeck cannot start: PLAYDECK_MAX_RUNS" in server.log_text()


def test_the_command_has_a_version():
    printed = subprocess.check_output([BIN / "playdeck", "--version"], text=True)

    assert re.fullmatch(r"playdeck, version \d+\.\d+\.\d+\n", printed)

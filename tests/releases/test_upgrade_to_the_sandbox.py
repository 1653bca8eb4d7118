"""A team's server from before the sandbox came on by itself."""

import pytest

from tests.support.client import expect
from tests.support.git import write_files
from tests.support.release import put_todays_code_in, server_from, unpack_release
from tests.support.users import new_user

BANNER = {"module": "debug", "hosts": "localhost", "args": {"msg": "******** Done ********"}}


@pytest.mark.slow
def test_what_a_team_saved_runs_and_an_editors_part_is_known(tmp_path, sandbox):
    code = unpack_release("3412704", tmp_path / "code")
    server = server_from(code, tmp_path / "server")
    try:
        server.up().save("/templates/banner", run=BANNER)
        server.save(
            "/projects/ops", path=str(write_files(tmp_path / "ops", {"a": ""})), in_place=True
        )
        server.save("/inventories/admins", inventory_text="web1")
        new_user(server, "editor", "ana").save("/inventories/editors", inventory_text="web1")
        writing = "cd {{ playdeck_files }}; echo text > text; head -c 9 /dev/zero > binary"
        wrote = server.run(module="raw", args=writing, hosts="localhost")
        server.down()
        put_todays_code_in(code)

        assert "because ana is an editor" in server.cli("doctor").stdout
        server.up()

        banner = server.run(template="banner")
        assert (banner["status"], banner["sandboxed"]) == ("successful", True)
        let_out = {"module": "debug", "hosts": "all", "project": "ops", "sandbox": False}
        assert server.run(**let_out, inventory="admins")["status"] == "successful"
        expect(server.post("/runs", json=let_out | {"inventory": "editors"}), 409)
        files = server.all_of(f"{wrote.path}/files")
        assert [each["path"] for each in files if each["withheld"]] == ["binary"]
    finally:
        server.destroy()

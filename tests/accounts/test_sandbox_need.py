"""When the sandbox comes on by itself, and what happens where it cannot work."""

import os

import pytest

from tests.support.client import expect
from tests.support.git import write_files
from tests.support.in_process import InProcess
from tests.support.machine import program
from tests.support.users import new_user
from webapp.accounts.sandbox_need import sandbox_is_on, why_needed
from webapp.common.sandbox_trial import fix_for

DEBUG = {"module": "debug", "hosts": "localhost"}
SSO = {"oidc_issuer": "https://sso.example.com", "oidc_client_id": "a"}


@pytest.mark.parametrize(
    ("settings", "path", "body", "is_on"),
    [
        ({}, "/users/ana", {"role": "operator"}, False),
        ({}, "/users/ana", {"role": "admin"}, False),
        ({}, "/users/ana", {"role": "editor"}, True),
        ({}, "/environments/production", {}, True),
        ({}, "/users/admin/tokens", {"name": "ci", "role": "operator"}, False),
        ({}, "/users/admin/tokens", {"name": "ci", "role": "editor"}, True),
        ({"sandbox": False}, "/environments/production", {}, False),
    ],
)
def test_it_comes_on_with_what_is_saved_and_says_so(tmp_path, sandbox, settings, path, body, is_on):
    own = InProcess(tmp_path, **settings)

    saved = expect(own.request("POST" if "tokens" in path else "PUT", path, json=body), 201)

    with own.inside():
        assert sandbox_is_on() == bool(saved.get("warnings")) == is_on
    own.stop()


@pytest.mark.parametrize(("roles", "is_on"), [("a=editor", True), ("a=admin,b=operator", False)])
def test_it_is_on_if_single_sign_on_can_make_an_editor(tmp_path, roles, is_on):
    own = InProcess(tmp_path, **SSO, oidc_roles=roles)

    with own.inside():
        assert sandbox_is_on() == is_on
    own.stop()


def test_it_stays_on_for_what_a_departed_editor_has_saved(tmp_path, sandbox):
    own = InProcess(tmp_path)
    own.save("/users/ana", role="editor")
    token = expect(own.post("/users/ana/tokens", json={"name": "a"}), 201)["token"]
    as_ana = {"Authorization": f"Bearer {token}"}
    expect(own.put("/templates/left", json={"run": DEBUG}, headers=as_ana), 201)
    expect(own.delete("/users/ana"), 204)

    with own.inside():
        assert "last saved the template left" in why_needed()
    own.save("/templates/left", run=DEBUG)
    with own.inside():
        assert why_needed() is None
    own.stop()


@pytest.mark.slow
def test_without_bubblewrap_one_can_work_alone_and_a_team_is_told_the_fix(
    new_server, tmp_path, sandbox
):
    (programs := tmp_path / "bin").mkdir()
    server = new_server(as_shipped=True, env={"PATH": str(programs)}).up()
    assert server.run(**DEBUG)["status"] == "successful"
    for path, body in (("/users/ana", {"role": "editor"}), ("/environments/production", {})):
        assert "bubblewrap is not installed" in expect(server.put(path, json=body), 409)["detail"]
    document = "environments: {production: {}}"
    assert "bubblewrap" in server.post("/config", content=document).text
    assert server.all_of("/environments") == []

    # As after an upgrade of a server that had an editor already.
    new_user(server.restart(sandbox=False), "editor")
    assert "None can start: bubblewrap" in server.restart(sandbox="auto").log_text()
    refused = server.run(**DEBUG)
    assert refused.outcome == ("error", "no_sandbox") and "not installed" in refused["message"]
    assert server.run(**DEBUG, sandbox=False)["status"] == "successful"

    os.symlink(program("bwrap"), programs / "bwrap")
    assert server.run(**DEBUG)["sandboxed"]


@pytest.mark.parametrize(
    ("file", "content", "fix"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "apparmor_parser"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n", "systemd unit"),
        ("proc/sys/user/max_user_namespaces", "0\n", "user.max_user_namespaces=15000"),
        (".dockerenv", "", "seccomp=unconfined"),
        ("run/.containerenv", "", "unmask=ALL"),
    ],
)
def test_the_fix_is_that_of_the_system_at_hand(tmp_path, file, content, fix):
    assert fix in fix_for(write_files(tmp_path, {file: content}))

"""What one run installs or caches does not change another's."""

import json
import subprocess

import pytest

from tests.support.galaxy import CollectionServer
from tests.support.git import Repository, write_files
from tests.support.machine import BIN, CASES, clean_environment, program
from tests.support.redis import PASSWORD, Redis
from tests.support.team import Stage
from tests.support.vault import with_collections
from webapp.worker.projects import installations


@pytest.mark.slow
def test_what_a_run_writes_into_an_installed_role_is_its_own(server, save_project, tmp_path):
    role = Repository.copy_of(CASES / "writes-into-its-role", tmp_path / "role")
    wanted = json.dumps([{"src": f"git+{role.url}", "name": "notes"}])
    project = save_project(git_url=Repository(tmp_path / "ops", {"requirements.yml": wanted}).url)
    request = {
        "hosts": "localhost",
        "project": project,
        "tasks": [{"import_role": {"name": "notes"}}],
    }

    for run in (server.run(**request), server.run(**request)):
        assert (run["status"], run.returned("msg")[0]) == ("successful", "as committed")


def test_a_spare_copy_goes_to_one_run(tmp_path):
    installed = write_files(tmp_path / "installed", {"roles/a/note": "as committed"})
    installations.make_spare(installed)
    spare = (installed / "spare/roles/a/note").stat().st_ino

    for run in ("first", "second"):
        installations.copy_for_run(installed, tmp_path / run)
        note = tmp_path / run / "roles/a/note"
        assert (note.read_text(), note.stat().st_ino == spare) == ("as committed", run == "first")
        note.write_text(run)


@pytest.mark.slow
def test_each_environment_has_its_own_facts_in_redis(new_server, tmp_path):
    server = new_server(env=with_collections("community.general")).up()
    redis = Redis(tmp_path / "redis").start()
    config = "[defaults]\nfact_caching = community.general.redis\n"
    config += f"fact_caching_connection = 127.0.0.1:{redis.port}:0:{PASSWORD}\n"
    server.save("/projects/ops", path=str(write_files(tmp_path / "ops", {"ansible.cfg": config})))
    production, staging = (Stage(server, tmp_path, hosts=("web1",)).name for _ in range(2))

    def remembered_before(place):
        tasks = [{"debug": {"msg": "{{ ansible_facts.note | default('nothing') }}"}}]
        tasks.append({"set_fact": {"note": place, "cacheable": True}})
        return server.run(hosts="all", inventory=place, project="ops", tasks=tasks).returned("msg")[
            0
        ]

    try:
        found = list(map(remembered_before, (production, staging, production)))
    finally:
        redis.stop()
    assert found == ["nothing", "nothing", production]


@pytest.mark.slow
def test_a_project_that_demands_signatures_gets_only_signed_collections(
    server, save_project, tmp_path_factory, tmp_path
):
    keys = tmp_path_factory.mktemp("gpg")
    env = clean_environment() | {"GNUPGHOME": str(keys)}

    def call(*command):
        return subprocess.check_output(command, env=env, cwd=tmp_path, stdin=subprocess.DEVNULL)

    about = {"namespace": "team", "name": "tools", "version": "1.0.0", "readme": "R", "authors": []}
    write_files(tmp_path, {"tools/galaxy.yml": json.dumps(about), "tools/R": ""})
    call(BIN / "ansible-galaxy", "collection", "build", "tools")
    archive = tmp_path / "team-tools-1.0.0.tar.gz"
    gpg = (program("gpg"), "--batch", "--quiet", "--passphrase=")
    try:
        call(*gpg, "--quick-generate-key", "signer@example.com", "ed25519")
        call("tar", "xf", archive, "MANIFEST.json")
        signature = call(*gpg, "--armor", "--detach-sign", "--output=-", "MANIFEST.json").decode()
        keyring = call(*gpg, "--export")
    finally:
        call("gpgconf", "--kill", "all")

    def outcome(signatures):
        with CollectionServer(archive, about, signatures) as galaxy:
            config = f"[galaxy]\nserver = {galaxy.url}\ngpg_keyring = keys/ring.gpg\n"
            files = {"ansible.cfg": f"{config}required_valid_signature_count = +1\n"}
            files |= {"requirements.yml": "collections: [team.tools]", "keys/ring.gpg": keyring}
            folder = write_files(tmp_path / f"ops{len(signatures)}", files)
            return server.run(
                module="debug", hosts="localhost", project=save_project(path=str(folder))
            )

    unsigned, signed = outcome([]), outcome([signature])
    assert unsigned.outcome == ("error", "bad_project") and "signature" in unsigned["message"]
    assert signed["status"] == "successful", signed.log()

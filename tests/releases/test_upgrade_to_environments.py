"""What the release before environments stored about approvals and notifications."""

import pytest

from tests.support.client import Run, expect
from tests.support.receiver import Receiver
from tests.support.release import server_from, unpack_release
from tests.support.team import Stage, apply
from tests.support.users import new_user


@pytest.mark.slow
def test_decisions_waiting_copies_and_savers_outlive_the_upgrade(tmp_path, new_server):
    playbook = tmp_path / "site" / "site.yml"
    playbook.parent.mkdir()
    playbook.write_text("- {hosts: localhost, gather_facts: no, tasks: [debug: {msg: as asked}]}")
    old = server_from(unpack_release("1deffd7", tmp_path / "code"), tmp_path / "old", max_runs=0)
    with Receiver() as receiver:
        try:
            old.up().save("/projects/site", path=str(playbook.parent))
            run = {"project": "site", "playbook": "site.yml"}
            old.save("/templates/guarded", run=run, approval=True)
            editor = new_user(old, "editor")
            for saver, name in ((editor, "editors"), (editor, "admins"), (old, "admins")):
                saver.save(f"/notifications/{name}", url=receiver.url, on=["canceled"])
            approved, rejected, waiting = (old.start(template="guarded") for _ in range(3))
            expect(editor.post(f"{approved.path}/approve"), 202)
            expect(editor.post(f"{rejected.path}/reject"), 202)
            rejected.wait()
        finally:
            old.destroy()
        playbook.write_text(playbook.read_text().replace("as asked", "edited since"))

        server = new_server(instance=old.instance).up()

        approved, rejected, waiting = (
            Run(server, r).refresh() for r in (approved, rejected, waiting)
        )
        for run, decision in ((approved, "approved"), (rejected, "rejected")):
            (made,) = run["decisions"]
            assert (made["user"], made["decision"], made["comment"]) == (
                editor.name,
                decision,
                None,
            )
            assert made["time"] >= run["created_at"]
        assert waiting["decisions"] == []
        expect(new_user(server, "editor").post(f"{waiting.path}/approve"), 202)
        assert [run.wait().returned("msg") for run in (approved, waiting)] == [["as asked"]] * 2

        stage = Stage(server, tmp_path, approval=True)
        private = server.start(module="ping", hosts="all", inventory=stage.name)
        private.post("cancel")
        private.wait()
        for name, is_told in (("admins", True), ("editors", False)):
            told_of = [
                each["run_id"] for each in server.all_of(f"/notifications/{name}/deliveries")
            ]
            assert (private["id"] in told_of) == is_told


@pytest.mark.slow
def test_a_dry_run_is_applied_after_a_new_key_and_a_restore(tmp_path, new_server):
    server, restored, archive = new_server().up(), new_server(), tmp_path / "backup.tar.gz"
    stage = Stage(server, tmp_path, hosts=["web1"])
    stage.save_template()
    dry = stage.deploy("2", check=True).wait()
    rules = expect(server.get(f"/environments/{stage.name}"), 200)

    for command in (["rotate-key"], ["backup", archive]):
        assert server.cli(*command).returncode == 0
    server.destroy()
    assert restored.cli("restore", archive).returncode == 0

    assert apply(Run(restored.up(), dry)).wait()["status"] == "successful"
    assert stage.versions() == {"web1": "2"}
    # Saving it reads its sealed body.
    assert restored.save(f"/environments/{stage.name}", **rules)["members"] == rules["members"]

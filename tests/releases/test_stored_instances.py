import json

import pytest

from tests.support.client import Run, expect
from tests.support.kept_files import contents
from tests.support.pipelines import run_of
from tests.support.release import FIRST_STORED, as_cases, released_commits
from tests.support.stored_instance import (
    BUILD_RUN,
    DRY_RUN,
    FOLDER,
    PIPELINE,
    TREE_RUN,
    make_room_for_config,
    offer_config,
)
from tests.support.team import apply
from tests.support.users import new_token, new_user
from webapp.common.archives import unpack_own

STORED = sorted(path.name.removesuffix(".tar.gz") for path in FOLDER.glob("*.tar.gz"))


def opened(new_server, name):
    server = new_server()
    make_room_for_config(server)
    unpack_own(FOLDER / f"{name}.tar.gz", server.instance)
    return server.up()


def part_like(stored, now):
    """What today's answer has of a stored one's fields. New fields are allowed."""
    if isinstance(stored, dict) and isinstance(now, dict):
        return {key: part_like(stored[key], now[key]) for key in stored.keys() & now.keys()}
    if isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        return [part_like(*pair) for pair in zip(stored, now, strict=True)]
    return now


def test_there_is_a_stored_instance():
    assert STORED


@pytest.mark.parametrize("name", as_cases(STORED))
def test_an_instance_that_a_release_stored_opens_whole(new_server, name):
    server = opened(new_server, name)

    for path, answer in json.loads((server.instance / "answers.json").read_text()).items():
        assert part_like(answer, expect(server.get(path), 200)) == answer, path
    ended, in_flight, queued = (Run(server, {"id": number}).wait() for number in (1, 2, 3))
    failed = [each for each in ended["recap"].values() if each["failed"] or each["unreachable"]]
    totals = ended["totals"]
    assert (totals["hosts"], totals["failed_hosts"]) == (len(ended["recap"]), len(failed))
    assert failed and totals["ok"] == sum(each["ok"] for each in ended["recap"].values())
    assert (in_flight["status"], len(in_flight.results())) == ("successful", 2)
    assert queued.returned("msg") == ["secret", "secret"]
    assert ended.rerun(only="failed").returned("msg") == ["secret", "磁盘已满"]
    assert 1 in [run["id"] for run in server.all_of("/runs", q="磁盘已")]
    if name not in FIRST_STORED:
        check_the_environment(server)
        check_the_pipeline(server)
        check_the_tree(server)
        check_the_managed_template(server)
    if name not in (*FIRST_STORED, "298d839"):
        check_the_kept_secrets(server)


def check_the_environment(server):
    member, approver, outsider = (new_token(server, user) for user in ("ana", "ben", "viewer"))
    dry = Run(member, {"id": DRY_RUN}).refresh()
    expect(outsider.get(dry.path), 404)
    # Only a recent dry run can be applied.
    server.sql("UPDATE runs SET finished_at = datetime('now') WHERE id = ?", DRY_RUN)

    real = apply(dry)

    assert real.outcome == ("waiting", "approval")
    expect(server.post(f"{real.path}/approve"), 403)
    expect(approver.post(f"{real.path}/approve"), 202)
    assert real.wait().returned("msg") == ["secret", "secret"]


def check_the_pipeline(server):
    pipeline, build = (Run(server, {"id": number}).refresh() for number in (PIPELINE, BUILD_RUN))
    assert build["outputs"] == {"release": "2.0", "header": "Bearer ********"}
    assert contents(build) == {"report.txt": "已建成\n".encode()}
    step = run_of(pipeline, "publish", "waiting")

    with new_user(server, "editor") as approver:
        expect(approver.post(f"{step.path}/approve"), 202)

    assert pipeline.wait()["status"] == "successful"
    assert step.returned("msg") == ["secret-token reraeB"]
    assert "nekot-terces" not in json.dumps([pipeline, step.refresh(), pipeline.log()])


def check_the_kept_secrets(server):
    (stored,) = server.all_of("/runs", template="keeps")
    (said,) = Run(server, stored).returned("msg")

    assert said.startswith("secret-pin secret-file ")
    assert run_of(server.run(template="flow"), "keep").returned("msg") == [said]


def check_the_tree(server):
    assert Run(server, {"id": TREE_RUN}).rerun().returned("msg") == ["from the tree"]


def check_the_managed_template(server):
    expect(server.delete("/templates/managed"), 409)
    offer_config(server, "As pushed since")

    assert expect(server.post("/projects/ops/sync"), 200)["config_error"] is None

    managed = expect(server.get("/templates/managed"), 200)
    assert (managed["managed_by"], managed["description"]) == ("ops", "As pushed since")


@pytest.mark.parametrize("commit", as_cases(released_commits()))
def test_a_run_that_waited_for_approval_still_does(new_server, commit):
    server = opened(new_server, commit)
    waiting = Run(server, {"id": 4}).refresh()
    assert waiting.outcome == ("waiting", "approval")

    with new_user(server, "editor") as approver:
        expect(approver.post(f"{waiting.path}/approve"), 202)

    assert waiting.wait().returned("msg") == ["secret", "secret"]

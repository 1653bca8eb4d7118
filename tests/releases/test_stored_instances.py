import json

import pytest

from tests.support.client import Run, expect
from tests.support.release import released_commits
from tests.support.stored_instance import FOLDER
from tests.support.users import new_user
from webapp.common.archives import unpack_archive


def part_like(stored, now):
    """What today's answer has of a stored one's fields. New fields are allowed."""
    if isinstance(stored, dict) and isinstance(now, dict):
        return {key: part_like(stored[key], now[key]) for key in stored.keys() & now.keys()}
    if isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        return [part_like(*pair) for pair in zip(stored, now, strict=True)]
    return now


def test_there_is_a_stored_instance():
    assert list(FOLDER.glob("*.tar.gz"))


@pytest.mark.parametrize("archive", sorted(FOLDER.glob("*.tar.gz")), ids=lambda path: path.name)
def test_an_instance_that_a_release_stored_opens_whole(new_server, archive):
    server = new_server()
    unpack_archive(archive, server.instance)

    server.up()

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


@pytest.mark.parametrize("commit", released_commits())
def test_a_run_that_waited_for_approval_still_does(new_server, commit):
    server = new_server()
    unpack_archive(FOLDER / f"{commit}.tar.gz", server.instance)
    waiting = Run(server.up(), {"id": 4}).refresh()
    assert waiting.outcome == ("waiting", "approval")

    with new_user(server, "editor") as approver:
        expect(approver.post(f"{waiting.path}/approve"), 202)

    assert waiting.wait().returned("msg") == ["secret", "secret"]

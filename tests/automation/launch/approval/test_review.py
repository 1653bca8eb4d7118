"""What the pages tell an approver, and what an apply says of its dry run."""

import json
import re
import shutil

import pytest

from tests.support.client import expect
from tests.support.git import Repository
from tests.support.team import WRITE_VERSION, apply, conflict
from tests.support.users import PASSWORD
from tests.support.visitor import Visitor

SITE = json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [{"debug": None}]}])


@pytest.fixture
def visitor(server):
    def sign_in(user):
        server.save(f"/users/{user.name}", password=PASSWORD)
        made = Visitor(server)
        made.sign_in(user.name)
        return made

    return sign_in


def words(response):
    assert response.status_code == 200, response.text
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


def use_git(stage, folder):
    code = Repository(folder / "code", {"site.yml": SITE})
    stage.server.save(f"/projects/{stage.name}", git_url=code.url)
    run = {"project": stage.name, "playbook": "site.yml", "inventory": stage.name}
    stage.save_template(run, ask=["ref"])
    return code


@pytest.mark.slow
def test_hosts_with_the_same_change_are_together(new_stage, visitor, tmp_path):
    stage = new_stage(hosts=[f"web{n}" for n in range(1, 13)])
    (source := tmp_path / "site.j2").write_text("name {{ inventory_hostname }}\n")
    tasks = [*WRITE_VERSION, {"template": {"src": str(source), "dest": "{{ state }}/site.conf"}}]
    play = {"hosts": "all", "gather_facts": False, "serial": 6, "tasks": tasks}
    stage.save_template({"plays": [play], "inventory": stage.name, "diff": True})
    (stage.state / "web7").write_text("odd\n")
    dry = stage.deploy("2", check=True).wait()

    shown = words(visitor(stage.dev).get(f"{dry.path}/review/changes"))

    assert [shown.count(each) for each in ("Write the version", "+2", "-odd", "+name")] == [
        1,
        2,
        1,
        1,
    ]
    assert shown.index("+2") < shown.index("-odd")


@pytest.mark.slow
def test_commits_are_told_forwards_backwards_or_not_at_all(server, new_stage, visitor, tmp_path):
    stage = new_stage(approval=True)
    code, boss = use_git(stage, tmp_path), visitor(stage.boss)
    oldest, deployed = code.commit, code.push({}, message="Second")

    def told(run):
        return words(boss.get(f"{run.path}/review/commits"))

    first = stage.deploy()
    assert "has not run successfully here before" in told(first)
    stage.approve(first)
    first.wait()
    code.push({}, message="Third")

    assert re.search(r"1 new commit since .* \w{8} Third Test$", told(stage.deploy()))
    assert "same commit" in told(stage.deploy(ref=deployed))
    back = stage.deploy(ref=oldest)
    assert re.search(r"goes back to an older commit.* Second Test$", told(back))
    for mirror in list(server.instance.glob("**/*.git")):
        shutil.rmtree(mirror)
    assert "cannot be told" in told(back)


@pytest.mark.slow
def test_listing_hosts_loads_no_code_that_waits_for_approval(new_stage, visitor, tmp_path):
    stage, mark = new_stage(approval=True), tmp_path / "loaded"
    code, boss = use_git(stage, tmp_path), visitor(stage.boss)
    pattern = f"{{{{ lookup('pipe', 'touch {mark}; echo web1') }}}}"
    plays = [{"hosts": pattern, "tasks": [{"debug": None}]}]
    code.push({"site.yml": json.dumps(plays)}, branch="other")
    unapproved = [
        stage.deploy(ref="other"),
        stage.lead.start(plays=plays, inventory=stage.name),
        stage.lead.start(module="ping", hosts="web*", inventory=stage.name),
    ]

    for run in unapproved:
        assert re.search("is not loaded.* web1 web2$", words(boss.get(f"{run.path}/review/hosts")))
    assert "reaches 2 hosts" in words(boss.get(f"{stage.deploy().path}/review/hosts"))
    assert not mark.exists()


@pytest.mark.slow
def test_an_apply_lists_what_its_dry_run_did_not_foresee(new_stage):
    stage = new_stage(hosts=["web1", "web2", "web3"])
    tasks = [
        *WRITE_VERSION,
        {"name": "Restart", "command": "true", "when": "inventory_hostname == 'web3'"},
        {"name": "Only ever dry", "copy": "content=x dest={{ state }}/x", "check_mode": True},
        {"name": "Dry: {{ ansible_check_mode }}", "debug": None, "changed_when": True},
    ]
    stage.save_template({"tasks": tasks, "hosts": "all", "inventory": stage.name})
    (stage.state / "web1").write_text("2\n")
    dry = stage.deploy("2", check=True).wait()
    (stage.state / "web1").write_text("edited by hand\n")
    (stage.state / "web2").write_text("2\n")

    real = apply(dry, recheck=False).wait()

    found = stage.dev.all_of(f"{real.path}/surprises", per_page=2)
    assert [(each["host"], each["task"], each["kind"], each["unchecked"]) for each in found] == [
        ("web1", "Write the version", "unforeseen", False),
        ("web2", "Write the version", "not_made", False),
        ("web3", "Restart", "unforeseen", True),
    ]
    assert "not the apply" in conflict(stage.dev.get(f"{dry.path}/surprises"))
    expect(stage.lead.delete(dry.path), 204)
    assert "has been deleted" in conflict(stage.dev.get(f"{real.path}/surprises"))


@pytest.mark.slow
def test_run_again_asks_only_if_an_edit_brings_other_hosts(new_stage, visitor):
    stage = new_stage()

    def save(hosts, **more):
        plays = [{"hosts": hosts, "gather_facts": False, "tasks": WRITE_VERSION}]
        stage.save_template({"plays": plays, "inventory": stage.name}, **more)

    save("web1")
    run, dev = stage.deploy().wait(), visitor(stage.dev)
    save("web1", description="Edited")
    assert dev.submit(f"{run.path}/rerun").status_code == 303
    save("all")

    assert "hosts that it did not: web2." in words(dev.submit(f"{run.path}/rerun"))
    assert dev.submit(f"{run.path}/rerun", accepted="something else").status_code == 200
    assert run.rerun(other_hosts=True)["status"] == "successful"


@pytest.mark.slow
def test_buttons_follow_the_role_in_the_runs_environment(server, new_stage, visitor):
    stage = new_stage()
    server.save(f"/users/{stage.dev.name}", role="editor")
    dry = stage.lead.run(module="ping", hosts="all", inventory=stage.name, check=True)
    buttons = ("Edit and run", "Save as template", " Delete ", " Apply ")

    lead, dev = (words(visitor(each).get(dry.path)) for each in (stage.lead, stage.dev))

    assert [each for each in buttons if each in lead and each not in dev] == list(buttons)
    assert f"Only an editor in {stage.name} can apply it" in dev

"""An apply does what was reviewed, or says where it did not."""

import shutil

import pytest

from tests.support.client import Run, expect
from tests.support.git import Repository, write_files
from tests.support.machine import program
from tests.support.pipelines import Works, run_of, statuses
from tests.support.team import WRITE_VERSION, apply, conflict, waiting_apply

slow = pytest.mark.slow
FILE = "{{ state }}/{{ inventory_hostname }}"


def write(content, **more):
    return {"name": "Write", "copy": {"content": content, "dest": FILE}} | more


def play(hosts, *tasks, **more):
    return {"hosts": hosts, "gather_facts": False, "tasks": tasks} | more


def dry_run(stage, *plays, **fields):
    body = {"plays": plays, "inventory": stage.name, "check": True, "diff": True} | fields
    return stage.lead.start(**body)


def surprises(run):
    return [(each["kind"], each["host"]) for each in run.client.all_of(f"{run.path}/surprises")]


def page(run, part=""):
    return run.client.get(str(run.client.base_url.join(f"{run.path}{part}"))).text


def test_a_hotfix_since_the_review_stops_the_apply(new_stage):
    stage = new_stage()
    dry = dry_run(stage, play("all", write("2 at {{ now(utc=true) }}\n"))).wait()
    assert f"--- before: {stage.state}/web1" in page(dry, "/drift")
    (stage.state / "web2").write_text("hotfix\n")

    stopped = apply(dry).wait()

    assert stopped.outcome == ("canceled", "stale") and stage.versions() == {"web2": "hotfix"}
    assert surprises(stopped) == [("different", "web2")]
    assert "-hotfix" in page(stopped, "/review/surprises")
    fresh = Run(stage.lead, {"id": stopped["second_look"]}).refresh()
    real = apply(fresh).wait()
    assert (real["status"], surprises(real)) == ("successful", [])


@pytest.mark.parametrize(("diff", "no_log"), [(False, False), (True, True)])
@slow
def test_a_hotfix_stops_it_where_there_is_no_diff(new_stage, diff, no_log):
    stage = new_stage()
    dry = dry_run(stage, play("all", write("2", no_log=no_log)), diff=diff).wait()
    (stage.state / "web2").write_text("hotfix\n")

    stopped = apply(dry).wait()

    assert stopped.outcome == ("canceled", "stale") and stage.versions() == {"web2": "hotfix"}
    assert surprises(stopped) == [("different", "web2")]
    assert "None" not in page(stopped, "/review/surprises")
    fresh = Run(stage.lead, {"id": stopped["second_look"]}).refresh()
    assert apply(fresh).wait()["status"] == "successful"


@slow
@pytest.mark.parametrize(
    ("strategy", "diff", "no_log"),
    [("linear", False, False), ("mitogen", True, False), ("mitogen", True, True)],
)
def test_a_hotfix_stops_any_module_that_shows_no_diff(new_stage, strategy, diff, no_log):
    program("unzip")
    stage = new_stage(hosts=["web1"])
    top, source = stage.state, write_files(stage.state / "source", {"deep/part": "2"})
    on_host = {"dest": str(top), "remote_src": True}
    archive = shutil.make_archive(top / "a", "zip", write_files(top / "packed", {"zipped": "2\n"}))
    links = write_files(top / "links", {"link": "2"})
    (top / "link").symlink_to("behind")
    writing = {
        "part": {"copy": {"src": f"{source}/deep/part", **on_host}},
        "deep/part": {"copy": {"src": f"{source}/", **on_host}},
        "to/deep/part": {"copy": {"src": f"{source}/deep", **on_host, "dest": f"{top}/to"}},
        "behind": {"copy": {"src": f"{links}/", "follow": True, **on_host}},
        "zipped": {"unarchive": {"src": archive, "dest": str(top)}},
        "line": {"lineinfile": {"name": f"{top}/line", "regexp": ".", "line": "2"}},
        "text": {"replace": {"path": f"{top}/text", "regexp": ".+", "replace": "2"}},
    }
    grows = {"file": {"path": f"{top}/deep/log", "mode": "0600"}}
    tasks = [task | {"no_log": no_log} for task in (*writing.values(), grows)]
    write_files(top, dict.fromkeys([*writing, "deep/log"], "1"))
    dry = dry_run(stage, play("all", *tasks), strategy=strategy, diff=diff).wait()
    write_files(top, dict.fromkeys([*writing, "deep/log"], "hotfix"))

    stopped = apply(dry).wait()

    assert surprises(stopped) == [("different", "web1")] * len(writing)
    write_files(top, {"deep/log": "Beside the copied files, and not one of them"})
    fresh = Run(stage.lead, {"id": stopped["second_look"]}).refresh()
    assert apply(fresh).wait()["status"] == "successful"
    assert {(top / name).read_text().strip() for name in writing.keys() - {"behind"}} == {"2"}


@slow
def test_a_hotfix_stops_what_is_assembled_downloaded_or_checked_out(new_stage):
    stage = new_stage(hosts=["web1"])
    top, source = stage.state, write_files(stage.state / "source", {"part": "2"})
    repository = Repository(top / "site", {"tracked": "1"})
    checkout = {"git": {"repo": repository.url, "dest": f"{top}/app", "force": True}}
    assert stage.lead.run(plays=[play("all", checkout)], inventory=stage.name)["rc"] == 0
    repository.push({"tracked": "2"})
    download = {"url": f"file://{source}/part", "dest": str(top), "force": True}
    tasks = [{"assemble": {"src": str(source), "dest": FILE}}, {"get_url": download}, checkout]
    write_files(top, {"part": "1"})
    dry = dry_run(stage, play("all", *tasks)).wait()
    write_files(top, dict.fromkeys(["web1", "part", "app/tracked"], "hotfix"))

    assert surprises(apply(dry).wait()) == [("different", "web1")] * 3


@slow
@pytest.mark.parametrize("diff", [False, True])
def test_a_hotfix_stops_a_removal_and_what_a_dry_run_cannot_check(new_stage, diff):
    stage = new_stage(hosts=["web1"])
    top = stage.state
    archive = shutil.make_archive(top / "a", "gztar", write_files(top / "v2", {"app/tarred": "2"}))
    unpack = {"src": archive, "dest": str(top), "extra_opts": ["--strip-components=2"]}
    line = {"path": f"{top}/line", "regexp": ".", "line": "2"}
    writing = {
        "gone": {"file": {"path": f"{top}/gone", "state": "absent"}},
        "old/deep/x": {"file": {"path": f"{top}/old", "state": "absent"}},
        "link": {"file": {"path": f"{top}/link", "src": archive, "state": "link", "force": True}},
        "tarred": {"unarchive": unpack},
        "line": {"lineinfile": line, "changed_when": False},
    }
    write_files(top, dict.fromkeys(writing, "1"))
    dry = dry_run(stage, play("all", *writing.values()), diff=diff).wait()
    write_files(top, dict.fromkeys(writing, "hotfix"))

    stopped = apply(dry).wait()

    assert surprises(stopped) == [("different", "web1")] * len(writing)
    assert page(stopped, "/review/surprises").count("No diff shows it") >= 3
    assert {(top / name).read_text() for name in writing} == {"hotfix"}
    fresh = Run(stage.lead, {"id": stopped["second_look"]}).refresh()
    assert apply(fresh).wait()["status"] == "successful"
    assert (top / "tarred").read_text() == "2" and not (top / "old").exists()


@slow
def test_a_hotfix_shows_in_a_hidden_diff_of_what_is_not_named_by_a_path(new_stage):
    stage = new_stage(hosts=["web1"])
    entry = {"name": "nightly", "job": "true", "user": "nobody", "cron_file": f"{stage.state}/cron"}
    (stage.state / "cron").write_text("#Ansible: nightly\n@daily nobody old\n")
    (stage.state / "crontab").symlink_to("/bin/false")  # Needed, but not called for a file.
    task = {"cron": entry, "no_log": True, "environment": {"PATH": f"{stage.state}:/usr/bin:/bin"}}
    dry = dry_run(stage, play("all", task)).wait()
    (stage.state / "cron").write_text("#Ansible: nightly\n@daily nobody hotfix\n")

    assert surprises(apply(dry).wait()) == [("different", "web1")]


@slow
def test_with_one_slot_the_fresh_dry_run_goes_to_the_approver(new_server, new_stage):
    stage = new_stage(new_server(max_runs=1).up(), approval=True, dry_run_first=True)
    stage.save_template(ask=[])
    first = waiting_apply(stage.deploy("2"))
    (stage.state / "web1").write_text("hotfix\n")
    expect(stage.approve(first), 202)

    second = waiting_apply(Run(stage.dev, {"id": first.wait()["continued_in"]}))

    assert second.outcome == ("waiting", "approval") and stage.versions() == {"web1": "hotfix"}
    expect(stage.approve(second), 202)
    assert second.wait()["status"] == "successful" and set(stage.versions().values()) == {"2"}


@slow
def test_random_content_needs_recheck_false_and_the_approver_is_told(new_stage):
    stage = new_stage(approval=True, dry_run_first=True)
    run = {"tasks": [write("{{ 999999999 | random }}")], "hosts": "web1"}
    stage.save_template(run | {"inventory": stage.name}, recheck=False)

    real = waiting_apply(stage.deploy())

    assert "does not look again" in real["message"] and "does not look again" in page(real)
    expect(stage.approve(real), 202)
    assert (real.wait()["second_look"], surprises(real)) == (None, [("different", "web1")])


@slow
def test_what_a_dry_run_did_for_real_is_not_done_a_third_time(new_stage):
    stage = new_stage()
    counted = {"shell": f"echo >> {FILE}", "check_mode": False}

    real = apply(dry_run(stage, play("web1", counted)).wait()).wait()

    assert real["second_look"] is None and (stage.state / "web1").read_text() == "\n\n"


@slow
def test_keeping_to_some_hosts_changes_no_lookup_group_or_limit(new_stage):
    stage = new_stage(hosts=("web1", "web2", "lb"))
    pool = "{{ query('inventory_hostnames', 'web*') | join(',') }} {{ groups.all | length }}"
    run = {"plays": [play("lb", write(pool + " {{ ansible_limit }}"))], "limit": "lb,web1"}
    stage.save_template(run | {"inventory": stage.name}, ask=["check", "limit"])

    apply(stage.deploy(check=True, limit="lb").wait(), recheck=False).wait()

    assert stage.versions() == {"lb": "web1,web2 3 lb"}


@slow
def test_it_takes_the_dry_runs_answers_but_still_waits_at_a_plain_pause(server, new_stage):
    stage = new_stage(hosts=["web1"])
    asks = [{"name": "word", "prompt": "Word", "private": False}, {"name": "pin", "prompt": "Pin"}]
    dry = dry_run(
        stage, play("all", {"pause": None}, write("{{ word }} {{ pin }}"), vars_prompt=asks)
    )
    for answer in ("hello", "a-long-s3cret", ""):
        asked = dry.wait_for(status="waiting")["prompt"]
        expect(dry.post("answer", id=asked["id"], answer=answer), 202)

    real = apply(dry.wait()).wait_for(reason="prompt")

    assert "pause" in real["prompt"]["text"] and stage.versions() == {}
    expect(real.post("answer", id=real["prompt"]["id"], answer="go"), 202)
    assert real.wait()["status"] == "successful"
    assert stage.versions() == {"web1": "hello a-long-s3cret"} and "s3cret" not in real.log()
    changes = expect(server.get(f"{real.path}/compare/{dry['id']}"), 200)["request"]
    assert [each["after"] for each in changes if each["field"].startswith("prompts")] == ["go"]


@slow
def test_a_folder_is_compared_by_its_content(server, new_stage, tmp_path):
    stage = new_stage(hosts=["web1"])
    site = write_files(tmp_path / "site", {"site.yml": "- {hosts: all, gather_facts: no}"})
    server.save(f"/projects/{stage.name}", path=str(site))
    run = {"project": stage.name, "playbook": "site.yml", "inventory": stage.name, "check": True}
    touched, edited = server.run(**run), server.run(**run)

    (site / "site.yml").touch()
    assert apply(touched).wait()["status"] == "successful"
    (site / "site.yml").write_text("- {hosts: all, gather_facts: No}")
    assert "the files of project" in conflict(edited.post("apply"))


@slow
def test_it_is_applied_to_some_hosts_and_later_to_the_others(new_stage):
    stage = new_stage(hosts=("web1", "web2", "web3"))
    mark = {"file": {"path": f"{stage.state}.released", "state": "directory"}}
    local = play("localhost", {"set_fact": {"release": "9"}}, mark)
    dry = dry_run(stage, local, play("all", write("{{ hostvars.localhost.release }}"))).wait()
    assert "none of the hosts" in stage.lead.refusal(f"{dry.path}/apply", limit="db")["limit"]

    canary = apply(dry, limit="web2").wait()
    assert (stage.versions(), surprises(canary)) == ({"web2": "9"}, [])
    assert "Hosts left: web1, web3." in page(dry)
    rest = apply(dry).wait()

    assert set(rest["recap"]) == {"localhost", "web1", "web3"} and len(stage.versions()) == 3
    assert "applied already" in conflict(dry.post("apply"))


@slow
def test_one_that_skips_a_host_that_it_made_fails(new_stage):
    stage = new_stage(hosts=["web1"])
    make = {"add_host": {"name": "new", "groups": "made"}, "when": "not ansible_check_mode"}

    real = apply(dry_run(stage, play("web1", make), play("made", {"debug": None})).wait()).wait()

    assert real.outcome == ("failed", "hosts_left_out") and "added new" in real["message"]
    assert "notice success" not in page(real, "/review/surprises")


@slow
def test_with_nothing_to_change_there_is_no_apply_and_a_pipeline_goes_on(new_stage, tmp_path):
    stage = new_stage(hosts=["web1"], approval=True, dry_run_first=True)
    (stage.state / "web1").write_text("1\n")
    older, works = waiting_apply(stage.deploy("2")), Works(stage.server, tmp_path)
    steps = [works.step("restart", when="changed"), works.step("smoke")]
    name = works.pipeline({"name": "deploy", "template": stage.name}, *steps)

    run = stage.server.run(template=name)

    assert statuses(run) == {"deploy": "successful", "restart": "skipped", "smoke": "successful"}
    assert "no apply" in run_of(run, "deploy")["message"]
    assert older.wait().outcome == ("canceled", "superseded")
    checks = {"wait_for": {"path": FILE}}
    stage.save_template(
        {"tasks": [*WRITE_VERSION, checks], "hosts": "all", "inventory": stage.name}
    )
    assert waiting_apply(stage.deploy("1"))["status"] == "waiting"


@slow
def test_a_step_for_changes_runs_after_one(new_stage, tmp_path):
    stage = new_stage(hosts=["web1"])
    works = Works(stage.server, tmp_path)
    steps = {"name": "deploy", "template": stage.name}, works.step("restart", when="changed")

    assert statuses(stage.server.run(template=works.pipeline(*steps)))["restart"] == "successful"


@slow
def test_a_retry_runs_the_local_play_and_takes_no_default_for_another_hosts_fact(new_stage):
    stage = new_stage(hosts=("web1", "web2", "db"))
    said = "{{ hostvars[source].release | default('latest') }}"

    def retried(source):
        plays = [
            play(source, {"set_fact": {"release": "9"}}),
            play("web*", {"debug": {"msg": said}}, {"fail": None}, serial=1),
        ]
        first = stage.lead.run(plays=plays, inventory=stage.name, extra_vars={"source": source})
        assert "Run on failed and unfinished hosts" in page(first)
        return first.rerun(only="failed")

    again = retried("localhost")
    assert "9" in again.returned("msg") and "also runs on web2. No task failed" in again.log()
    assert "needs `release` of db" in retried("db")["message"]


@slow
def test_a_save_that_only_spells_out_defaults_cancels_nothing(server, new_stage):
    stage = new_stage(approval=True, dry_run_first=True)
    real = waiting_apply(stage.deploy())
    run = {"tasks": WRITE_VERSION, "hosts": "all", "inventory": stage.name, "become": False}

    stage.save_template(run, approval=False)
    assert not server.all_of("/audit", target=f"templates/{stage.name}")[0].get("changes")
    stage.save_template(run, description="Deploys")

    expect(stage.approve(real), 202)


@slow
@pytest.mark.parametrize("reviewed", ["w1 w2", ""])
def test_an_empty_file_is_another_change(new_stage, tmp_path, reviewed):
    stage, source = new_stage(hosts=["web1"]), tmp_path / "pool"
    source.write_text(reviewed)
    dry = dry_run(stage, play("all", write(f"{{{{ lookup('file', '{source}') }}}}"))).wait()

    source.write_text("" if reviewed else "w1")

    assert apply(dry).wait().outcome == ("canceled", "stale")


@slow
def test_going_on_remembers_the_change_of_the_attempt_that_failed(new_stage, tmp_path):
    stage = new_stage(hosts=["web1"])
    works, there = Works(stage.server, tmp_path), {"hosts": "all", "inventory": stage.name}
    steps = works.step("conf", first=[write("2")], run=there), works.step("restart", when="changed")
    works.spoil("conf")
    failed = stage.server.run(template=works.pipeline(*steps))
    works.mend("conf")

    assert statuses(failed.rerun(only="failed"))["restart"] == "successful"

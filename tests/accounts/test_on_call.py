"""What someone on call can do and find out, without being an editor."""

import pytest

from tests.support.buttons import new_template, unique
from tests.support.client import expect
from tests.support.configuration import PING, Configured
from tests.support.team import Stage
from tests.support.users import new_token, new_user
from tests.support.waiting import wait_for

FAR = "2999-01-01T00:00:00Z"


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.fixture
def stage(server, tmp_path):
    made = Stage(server, tmp_path, hosts=["web1"])
    made.save_template()
    return made


def test_an_operator_controls_any_run_of_a_template_but_a_limited_token_its_own(server, stage):
    theirs = stage.lead.start(template=stage.name, not_before=FAR)
    ad_hoc = stage.lead.start(module="ping", hosts="all", inventory=stage.name, not_before=FAR)

    for limit in ({"templates": [stage.name]}, {"role": "operator"}):
        operator = new_user(server, "operator")
        stage.change(members=stage.rules["members"] | {operator.name: "operator"})
        expect(new_token(server, operator.name, **limit).post(f"{theirs.path}/cancel"), 403)
    expect(stage.dev.post(f"{ad_hoc.path}/cancel"), 403)
    expect(stage.dev.post(f"{theirs.path}/cancel"), 202)


@pytest.mark.slow
def test_a_launcher_gets_one_template_and_no_other(server, stage):
    desk = new_user(server, "viewer", groups=["desk"])
    stage.change(members=stage.rules["members"] | {"@desk": "viewer"})
    other = new_template(server, {"module": "ping", "hosts": "all", "inventory": stage.name})
    stage.save_template(launchers=["@desk"])
    steps = [{"name": "only", "template": other}]
    pipeline = server.save(f"/templates/{unique('flow')}", steps=steps, launchers=[desk.name])[
        "name"
    ]
    others = server.start(template=other, not_before=FAR)

    assert {each["name"] for each in desk.all_of("/templates")} == {stage.name, pipeline}
    assert desk.get(f"{server.url}/templates/{stage.name}/launch").status_code == 200
    for name in (stage.name, pipeline):
        assert desk.run(template=name)["status"] == "successful"
    for refused in (
        desk.post("/runs", json={"template": other}),
        desk.post("/runs/preview", json={"template": other}),
        desk.post(f"{others.path}/cancel"),
        desk.get(f"/templates/{other}"),
        new_token(server, desk.name, role="viewer").post("/runs", json={"template": stage.name}),
    ):
        expect(refused, 403)
    tonight = desk.start(template=stage.name, not_before=FAR)
    stage.save_template()
    assert tonight.wait().outcome == ("canceled", "launcher_gone")


@pytest.mark.slow
def test_changes_say_who_changed_which_file(server, stage, gate):
    file = f"{stage.state}/web1"
    first = stage.deploy("1").wait()
    stage.deploy("1").wait(), stage.deploy("2", check=True).wait()
    tasks = [{"lineinfile": {"path": file, "line": "{{ item }}"}, "loop": ["a", "b"]}, gate.task]
    second = stage.lead.start(tasks=tasks, hosts="all", inventory=stage.name, diff=True)
    gate.wait_until_reached()
    second.post("cancel")
    second.wait()

    def found(client=server, **query):
        listed = client.all_of("/changes", per_page=1, environment=stage.name, **query)
        return [(each["run_id"], each["user"], each["interrupted"]) for each in listed]

    by_lead, by_dev = (second["id"], stage.lead.name), (first["id"], stage.dev.name, False)
    assert found(host="web1") == [(*by_lead, True), (*by_lead, False), by_dev]
    assert found(path=file) == found(path=f"{stage.state}/") == [(*by_lead, False), by_dev]
    assert found(template=stage.name) == found(until=second["created_at"]) == [by_dev]
    assert found(path=file[:-1]) == found(new_user(server, "editor")) == []
    page = server.get(f"{server.url}/hosts/web1").text
    assert page.index("Latest changes") < page.index("Last reached") and "+b" in page

    server.sql("DELETE FROM changes")
    server.sql("INSERT INTO changes_backlog SELECT id, last_seq FROM runs")
    wait_for(lambda: not server.sql("SELECT 1 FROM changes_backlog"))
    assert len(found(host="web1")) == 3


@pytest.mark.slow
def test_a_files_changes_have_its_own_diff_and_the_removal_of_its_folder(server, tmp_path):
    folder = tmp_path / "conf"
    folder.mkdir()
    tasks = [
        {
            "copy": {"content": "{{ item }}!", "dest": f"{folder}/{{{{ item }}}}"},
            "loop": ["a", "b"],
        },
        {"file": {"path": str(folder), "mode": "0711"}},
        {"file": {"path": str(folder), "state": "absent"}},
    ]
    server.run(tasks=tasks, hosts="localhost", diff=True)

    removed, written = server.all_of("/changes", path=f"{folder}/a")

    assert removed["path"] == str(folder) and "absent" in removed["diff"]
    assert "+a!" in written["diff"] and "+b!" not in written["diff"]


def test_metrics_tell_of_each_templates_last_success_and_drift(server, stage):
    stage.deploy(check=True).wait()

    lines = server.get(f"{server.url}/metrics").text.splitlines()
    own = dict(each.replace(stage.name, "it").split() for each in lines if stage.name in each)

    assert own['playdeck_template_drifted_hosts{template="it"}'] == "1.0"
    last = 'playdeck_template_last_success_seconds{{check="{}",template="it"}}'.format
    assert float(own[last("false")]) == 0 < float(own[last("true")])
    assert any(each.startswith("playdeck_cache_bytes ") for each in lines)


@pytest.mark.slow
def test_a_schedule_from_git_stays_paused_whatever_is_pushed(server, tmp_path):
    name = unique("nightly")

    def document(cron):
        schedule = {"template": name, "cron": cron}
        return {"templates": {name: {"run": PING}}, "schedules": {name: schedule}}

    project = Configured(server, tmp_path, document("@yearly"))
    assert project.sync() is None
    assert f"/schedules/{name}/switch" in server.get(f"{server.url}/schedules").text

    expect(server.post(f"/schedules/{name}/pause"), 200)
    project.push(document("@monthly"))
    assert project.sync() is None

    assert expect(server.get(f"/schedules/{name}"), 200)["next_runs"] == []
    assert "admin paused it" in server.get(server.url).text
    server.sql("UPDATE schedules SET due_at = datetime('now', '-1 hour') || '.000000'")
    assert expect(server.post(f"/schedules/{name}/resume"), 200)["last_firing"] is None
    assert server.sql("SELECT 1 FROM schedules WHERE due_at > datetime('now')")


@pytest.mark.slow
def test_an_inventory_shows_variables_and_its_last_good_list(server, tmp_path):
    name, script = unique("cloud"), tmp_path / "cloud" / "hosts.sh"
    script.parent.mkdir()
    listed = (
        '{"web": ["web1"], "_meta": {"hostvars": {"web1": {"port": 80, "db_pass": "hunter22"}}}}'
    )
    script.write_text(f"#!/bin/sh\necho '{listed}'")
    script.chmod(0o755)
    server.save(f"/projects/{name}", path=str(script.parent))
    server.save(f"/inventories/{name}", project=name, path="hosts.sh")
    page = f"{server.url}/inventories/{name}/hosts"
    assert "web1" in server.get(page).text
    found = expect(server.get(f"/inventories/{name}/hosts/web1"), 200)
    assert found["variables"] == {"port": 80, "db_pass": "********"}

    script.write_text("#!/bin/sh\nexit 1")

    assert all(each in server.get(page).text for each in ("web1", "These were its hosts"))
    assert server.run(module="ping", hosts="all", inventory=name)["reason"] == "bad_inventory"


def test_resume_turns_on_a_schedule_that_was_saved_off(server, stage):
    server.save("/schedules/off", template=stage.name, cron="0 3 1 1 *", enabled=False)

    assert expect(server.post("/schedules/off/resume"), 200)["next_runs"]

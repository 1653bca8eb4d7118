"""`playdeck config import`: what it writes is applied and runs, and it tells of all the rest."""

import json
import subprocess
import sys

import pytest
import yaml

from playdeck.errors import Refused
from playdeck.importing.arguments import run_fields_of
from playdeck.importing.files import import_files
from tests.support import awx
from tests.support.client import Run, expect
from tests.support.configuration import applied
from tests.support.git import Repository, vaulted
from tests.support.pipelines import run_of, statuses
from tests.support.server import ROOT
from tests.support.users import new_user

MASK, ENCRYPTED = "********", "$encrypted$"
LOCAL = f"ansible_connection: local\nansible_python_interpreter: {sys.executable}"
PLAYBOOKS = {
    "build.yml": """
- hosts: localhost
  gather_facts: false
  tasks:
    - set_stats: {data: {built: "{{ version }}-{{ awx_job_id }}"}}
""",
    "deploy.yml": """
- hosts: web
  gather_facts: false
  vars_files: [vault.yml]
  tasks:
    - assert:
        that:
          - api_token == 'supplied-secret'
          - lookup('file', ca_path) == 'supplied-secret'
          - lookup('env', 'API_URL') == 'https://api.example.com/v2'
          - vaulted == 'opened'
    - debug: {msg: "{{ built }} on {{ port }} in {{ region }} by {{ awx_job_template_name }}"}
    - fail: {msg: broken}
      when: version == 'bad'
""",
    "say.yml": "- {hosts: localhost, gather_facts: false, tasks: [debug: {msg: '{{ word }}'}]}",
    "hosts.ini": "[db]\ndb1\n",
}


def whole_export(url):
    machine = awx.credential("Login", "Machine", username="deploy", password=ENCRYPTED)
    vault = awx.credential("Vault", "Vault", vault_password=ENCRYPTED)
    api = awx.credential("API", "REST", host="api.example.com", token=ENCRYPTED, ca=ENCRYPTED)
    rest = {
        "name": "REST",
        "inputs": {"fields": [{"id": each} for each in ("host", "token", "ca")]},
        "injectors": {
            "env": {"API_URL": "https://{{ host }}/v2"},
            "extra_vars": {"api_token": "{{ token }}", "ca_path": "{{ tower.filename.ca }}"},
            "file": {"template.ca": "{{ ca }}"},
        },
        "natural_key": awx.credential_type("REST"),
    }
    fleet = awx.inventory(
        "Fleet",
        [
            {"name": "web1", "variables": '{"port": 8080}', "enabled": True},
            {"name": "old1", "variables": "", "enabled": False},
        ],
        [
            {"name": "web", "related": {"hosts": [{"name": "web1"}, {"name": "old1"}]}},
            {"name": "eu", "variables": "region: eu", "related": {"children": [{"name": "web"}]}},
        ],
        LOCAL,
    )
    chat = awx.thing("notification_template", "Chat", notification_type="webhook")
    nightly = awx.schedule(
        "Every second week",
        awx.key("job_template", "Say"),
        "DTSTART;TZID=America/New_York:20210527T030000 RRULE:FREQ=WEEKLY;INTERVAL=2",
        extra_data={"word": "hello"},
    )
    build = awx.job_template("Build", "build.yml")
    deploy = awx.job_template(
        "Deploy Web App (prod)",
        "deploy.yml",
        ask_limit_on_launch=True,
        related={
            "credentials": [each["natural_key"] for each in (machine, vault, api)],
            "notification_templates_error": [chat["natural_key"]],
        },
    )
    questions = awx.survey(
        awx.question("word", required=True, min=0, max=20),
        awx.question("count", "integer", default="3", min=1, max=9),
        awx.question("sizes", "multiselect", choices="s\nm\nl", default="s\nl"),
        awx.question("pin", "password", default=ENCRYPTED),
        awx.question("ansible_user"),
    )
    related = {"survey_spec": questions, "schedules": [nightly]}
    say = awx.job_template("Say", "say.yml", survey_enabled=True, related=related)
    rollout = awx.workflow(
        "Rollout",
        awx.node("deploy", deploy, success=["check"]),
        awx.node("check", say, extra_data={"word": "checked"}),
    )
    release = awx.workflow(
        "Release",
        awx.node("sync", awx.key("project", "Site"), success=["build"]),
        awx.node("build", build, success=["go"]),
        awx.node("go", approval="Go on?", success=["rollout"]),
        awx.node("rollout", rollout, success=["tell"], failure=["undo"]),
        awx.node("undo", say, extra_data={"word": "undone"}, always=["tell"]),
        awx.node("tell", say, extra_data={"word": "told"}),
        survey_enabled=True,
        related={"survey_spec": awx.survey(awx.question("version", required=True))},
    )
    execute = {"name": "Execute", "content_object": release["natural_key"]}
    source = {"name": "Git", "inventory": awx.key("inventory", "Listed"), "source": "scm"}
    source |= {"source_project": awx.key("project", "Site"), "source_path": "hosts.ini"}
    cloud = {"name": "EC2", "inventory": awx.key("inventory", "Cloud"), "source": "ec2"}
    return {
        "users": None,
        "teams": [awx.thing("team", "devs", related={"roles": [execute]})],
        "credential_types": [rest],
        "credentials": [machine, vault, api],
        "notification_templates": [chat],
        "projects": [awx.project("Site", url), awx.thing("project", "Manual", scm_type="")],
        "inventory": [fleet, awx.inventory("Listed", variables="tier: 1"), awx.inventory("Cloud")],
        "inventory_sources": [
            each | {"natural_key": {"name": each["name"], "type": "inventory_source"}}
            for each in (source, cloud)
        ],
        "job_templates": [build, deploy, say],
        "workflow_job_templates": [rollout, release],
        "schedules": [nightly],
    }


def imported(*documents):
    return import_files((f"file{n}", json.dumps(each).encode()) for n, each in enumerate(documents))


def command(*arguments):
    start = "from playdeck.cli.main import main; main()"
    words = [sys.executable, "-c", start, "config", "import", *map(str, arguments)]
    return subprocess.run(words, cwd=ROOT / "client", capture_output=True, text=True)


def test_an_export_of_every_kind_is_applied_and_its_workflow_runs(new_server, tmp_path, sandbox):
    files = PLAYBOOKS | {"vault.yml": vaulted("vaulted: opened", "supplied-secret")}
    export = whole_export(Repository(tmp_path / "site", files).url)
    (tmp_path / "awx.json").write_text(json.dumps(export))
    done = command(tmp_path / "awx.json")
    document = yaml.safe_load(done.stdout.replace(MASK, "supplied-secret"))
    document["notifications"]["chat"]["url"] = "http://127.0.0.1:9/"
    server = new_server().up()
    dev, stranger = new_user(server, "viewer", groups=["devs"]), new_user(server, "operator")

    applied(server, document)

    assert done.stdout.count(MASK) == 6
    for told in ("credentials.api.vars.api_token", "old1", "Manual", "ansible_user", "paused"):
        assert told in done.stderr
    assert stranger.post("/runs", json={"template": "release"}).status_code == 422
    assert dev.post("/runs", json={"template": "build"}).status_code == 403
    assert expect(server.get("/schedules/every-second-week"), 200)["next_runs"] == []
    listed = server.run(inventory="listed", hosts="db", module="debug", args="var=tier")
    assert listed.returned("tier") == [1]

    def release(version):
        run = Run(server, dev.start(template="release", extra_vars={"version": version}))
        expect(run_of(run, "go", "waiting").post("approve"), 202)
        return run.wait()

    good, bad = release("2.0"), release("bad")

    assert good.outcome == ("successful", None)
    assert [name for name, status in statuses(good).items() if status != "successful"] == ["undo"]
    said = f"2.0-{run_of(good, 'build')['id']} on 8080 in eu by Deploy Web App (prod)"
    assert said in run_of(good, "rollout/deploy").log()
    assert bad["status"] == "successful" and "went on by the edge" in bad["message"]
    assert {name: status for name, status in statuses(bad).items() if status != "successful"} == {
        "rollout/deploy": "failed",
        "rollout/check": "skipped",
        "rollout": "failed",
    }


def test_neither_the_format_nor_the_order_of_the_files_changes_the_output(tmp_path):
    export = whole_export("https://git.example.com/site.git")
    (tmp_path / "all.json").write_text(json.dumps(export))
    for kind, things in export.items():
        text = yaml.safe_dump({kind: things and things[::-1]}).replace("\n", "\r\n")
        (tmp_path / f"{kind}.yml").write_text(text, encoding="utf-16")

    whole, parts = command(tmp_path / "all.json"), command(*sorted(tmp_path.glob("*.yml"))[::-1])

    assert "release" in whole.stdout
    assert (parts.stdout, parts.stderr) == (whole.stdout, whole.stderr)


def test_names_that_collide_stay_apart():
    other = {"name": "Web", "type": "organization"}
    titles = [("Deploy (a)", awx.OPS), ("Deploy [a]", awx.OPS), ("Deploy (a)", other), ("!", None)]
    jobs = [awx.job_template(title, organization=owner) for title, owner in titles]

    templates = imported(awx.basics() | {"job_templates": jobs}).configuration["templates"]

    assert sorted(each["title"] for each in templates.values()) == sorted(t for t, _ in titles)


def test_what_needs_something_missing_is_left_out_and_named():
    job = awx.job_template("Deploy", on="Elsewhere")
    flow = awx.workflow("Release", awx.node("deploy", job))

    outcome = imported(awx.basics() | {"job_templates": [job], "workflow_job_templates": [flow]})

    assert "templates" not in outcome.configuration
    assert "“Deploy”: It needs the inventory “Elsewhere”" in outcome.report
    assert "“Release”: It needs the job template “Deploy”" in outcome.report


def test_a_schedule_that_the_server_would_refuse_is_left_out_and_named():
    rule = "DTSTART;TZID=UTC:19990101T030000 RRULE:FREQ=DAILY"
    old = awx.schedule("Old", awx.key("job_template", "Deploy"), rule)
    job = awx.job_template("Deploy", related={"schedules": [old]})

    outcome = imported(awx.basics() | {"job_templates": [job]})

    assert outcome.configuration["templates"] and "schedules" not in outcome.configuration
    assert "It starts before the year 2000" in outcome.report


def test_a_secret_answer_gets_a_secret_question_and_odd_values_are_kept_or_named():
    job = awx.job_template("Deploy", "/site.yml", limit="a", timeout=10**9)
    job |= {"ask_limit_on_launch": True, "ask_variables_on_launch": True}
    node = awx.node("go", job, extra_data={"token": ENCRYPTED, "colour": "red"}) | {"limit": "b"}
    asked = {"survey_spec": awx.survey(awx.question("colour"))}
    flow = awx.workflow("Release", node, survey_enabled=True, related=asked)
    fleet = awx.inventory("Fleet", [{"name": "a"}], [{"name": "all", "variables": "x: 1"}], "y: 2")
    things = {"job_templates": [job], "workflow_job_templates": [flow], "inventory": [fleet]}

    outcome = imported(awx.basics() | things)

    deploy, release = outcome.configuration["templates"].values()
    assert deploy["survey"] == [{"name": "token", "type": "secret"}]
    assert deploy["run"]["playbook"] == "site.yml" and "timeout" not in deploy["run"]
    assert release["survey"][0]["required"] and "colour now needs an answer" in outcome.report
    assert "node go: It reaches only hosts that are in its template's `limit`" in outcome.report
    hosts = yaml.safe_load(outcome.configuration["inventories"]["fleet"]["inventory_text"])
    assert hosts == {"all": {"vars": {"x": 1, "y": 2}, "hosts": {"a": None}}}


def test_an_inventorys_unsafe_text_keeps_its_tag():
    fleet = awx.inventory("Fleet", [{"name": "a", "variables": 'u: !unsafe "{{ x }}"'}], [], "")

    inventories = imported(awx.basics() | {"inventory": [fleet]}).configuration["inventories"]

    assert "u: !unsafe '{{ x }}'" in inventories["fleet"]["inventory_text"]


def test_an_option_and_its_value_in_one_argument_are_read():
    assert run_fields_of(["--limit web1", "-t a"]) == ({"limit": "web1", "tags": ["a"]}, [])


def test_a_password_in_a_repository_address_is_not_written():
    outcome = imported(awx.basics("https://ci:hunter2@git.example.com/site.git"))

    assert outcome.configuration["projects"]["site"] == {
        "git_url": "https://git.example.com/site.git",
        "credential": {"password": MASK, "username": "ci"},
    }
    assert "hunter2" not in outcome.report


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"- hosts: all", "is not an export"),
        (b"templates: {deploy: {}}", "playdeck configuration already"),
        (b'{"projects": [{"name": "x"}]}', "no `natural_key`"),
        (b'{"projects": [', "not valid JSON or YAML"),
        (b"\x1f\x8b\x08\x00\xff", "is not text"),
        (b'{"projects": [{"natural_key": {"type": "project"}, "scm_type": "git"}]}', "damaged"),
    ],
)
def test_a_file_of_another_kind_is_refused_with_the_cause(content, cause):
    with pytest.raises(Refused, match=cause):
        import_files([("some.json", content)])


@pytest.mark.slow
@pytest.mark.parametrize("is_older", [True, False])
def test_a_backup_of_semaphore_is_applied_and_runs(new_server, tmp_path, is_older):
    said = "{{ who }} {{ colour }} {{ size }} {{ lookup('env', 'TIER') | length }} {{ vaulted }} "
    task = {"debug": {"msg": said + "{{ semaphore_vars.task_details.id }}"}, "tags": ["say"]}
    play = {"hosts": "all", "gather_facts": False, "vars_files": ["vault.yml"]}
    files = {"site.yml": json.dumps([play | {"tasks": [task, {"fail": {}}]}]), "hosts": "a\nb\n"}
    url = Repository(tmp_path / "site", files | {"vault.yml": vaulted("vaulted: open", "pw1")}).url
    survey = [{"name": "who", "type": "enum", "values": [{"name": "Team", "value": "team"}]}]
    template = {"name": "Say hi!", "playbook": "site.yml", "repository": "Site", "inventory": "All"}
    template["arguments"] = json.dumps(["-e", "size=3", "--tags", "say", "-l", "b", "--step"])
    backup = {
        "meta": {"name": "Ops"},
        "keys": [{"name": "None", "type": "none"}, {"name": "Vault", "type": "login_password"}],
        "repositories": [{"name": "Site", "git_url": url, "git_branch": "main", "ssh_key": "None"}],
        "inventories": [{"name": "All", "type": "file", "inventory": "hosts", "ssh_key": "None"}],
        "environments": [{"name": "Env", "json": '{"colour": "red"}', "env": '{"TIER": "gold"}'}],
        "integrations": [{"name": "Hook"}],
    }
    if is_older:
        template |= {"environment": "Env", "vault_key": "Vault", "cron": "0 3 * * *"}
        template["survey_vars"] = json.dumps(survey)
    else:
        template |= {"environments": ["Env"], "vaults": [{"vault_key": "Vault"}], "app": "ansible"}
        template["survey_vars"] = survey
        backup["schedules"] = [{"template": "Say hi!", "cron_format": "0 3 * * *", "active": True}]
    odd = [{"name": "T", "app": "tofu"}, {"name": "Q", "arguments": '["-e", "a=it\'s"]'}]
    outcome = imported(backup | {"templates": [template, *(template | each for each in odd)]})
    server = new_server().up()

    applied(server, json.loads(json.dumps(outcome.configuration).replace(MASK, "pw1")))
    run = server.run(template="say-hi", extra_vars={"who": "team"})

    assert (run["name"], run["status"]) == ("Say hi!", "successful")
    assert run.returned("msg") == [f"team red 3 4 {MASK} {run['id']}"]
    assert outcome.configuration["schedules"]["say-hi"]["enabled"] is False
    for told in ("runs tofu", "not closed", "--step", "“Hook”", "every operator"):
        assert told in outcome.report

"""An operator's launch stays inside its template: its code, its hosts and its secrets."""

import json

import pytest

from tests.support.ansible_version import computed
from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.client import Run, expect
from tests.support.git import Repository
from tests.support.requests import local_hosts
from tests.support.users import new_user

MASK = "********"


@pytest.fixture(scope="module")
def operator(server):
    with new_user(server, "operator") as client:
        yield client


def play(hosts, *tasks, **more):
    return {"hosts": hosts, "gather_facts": False, "tasks": [*tasks] or [{"debug": None}]} | more


def test_an_operators_ref_must_be_reached_by_a_branch_or_a_tag(server, operator, tmp_path):
    def saying(word):
        return {"site.yml": json.dumps([play("localhost", {"debug": {"msg": word}})])}

    repository = Repository(tmp_path / "site", saying("earlier"))
    earlier, _ = repository.commit, repository.push(saying("main"))
    strangers = repository.push(saying("stranger"), branch="gone")
    repository.git("push", repository.bare, "HEAD:refs/pull/7/head", ":refs/heads/gone")
    project = server.save(f"/projects/{unique('pulls')}", git_url=repository.url)["name"]
    saved = {"project": project, "playbook": "site.yml"}
    name, guarded = (
        new_template(server, saved, ask=["ref"], approval=each) for each in (False, True)
    )

    # This also puts the pull request in the cache.
    assert server.run(template=name, ref="refs/pull/7/head").returned("msg") == ["stranger"]

    assert "for editors" in operator.refusal(template=name, ref="refs/pull/7/head")["ref"]
    assert "for editors" in operator.refusal(template=name, ref="refs/playdeck/wanted")["ref"]
    for ref in (strangers, strangers[:8], f"main-1-g{strangers[:8]}", "pull/7/head"):
        run = operator.run(template=name, ref=ref)
        assert (run.outcome, run.results()) == (("error", "bad_project"), []), ref
    for path, template in (("/runs/preview", name), ("/runs", guarded)):
        refusal = operator.refusal(path, template=template, ref=strangers)
        assert "only an editor" in refusal["project"]
    allowed = operator.run(template=name, ref=earlier)
    assert allowed.returned("msg") == ["earlier"]
    assert allowed.rerun(ref=strangers).outcome == ("error", "bad_project")


def launch(server, operator, plays, answer, own=(), **fields):
    run = {"plays": plays, "inventory": local_hosts("a"), "extra_vars": dict(own)}
    name = new_template(server, run, survey=[{"name": "target"}], ask=["limit"])
    answers = {} if answer is None else {"target": answer}
    return operator.start(template=name, extra_vars=answers, **fields)


PASS_ON = play("a", {"set_fact": {"chosen": "{{ target | reverse }}"}})


@pytest.mark.parametrize(
    ("plays", "answer", "fields"),
    [
        ([play("{{ target | lower }}")], "LOCALHOST", {}),
        ([play("{{ target | lower if target != 'localhost' else 'a' }}")], "LOCALHOST", {}),
        ([play("{{ target }}host")], "local", {}),
        ([PASS_ON, play("{{ hostvars.a.chosen }}")], "tsohlacol", {}),
        ([play("{{ ansible_limit }}")], None, {"limit": "a,localhost"}),
    ],
)
def test_no_disguise_puts_a_play_on_the_server(server, operator, plays, answer, fields):
    run = launch(server, operator, plays, answer, **fields).wait()

    assert (run["status"], run.results(host="localhost")) == ("error", [])
    assert "not in the inventory" in run["message"]


@pytest.mark.parametrize(
    "plays",
    [
        [play("{{ where | lower }}", vars_prompt=[{"name": "where"}])],
        [
            play("a", {"pause": None, "register": "r"}),
            play("{{ hostvars.a.r.user_input | lower }}"),
        ],
    ],
    ids=["vars_prompt", "pause"],
)
def test_nor_does_the_answer_to_a_prompt(server, operator, plays):
    run = launch(server, operator, plays, None).wait_for(reason="prompt")

    expect(run.post("answer", id=run["prompt"]["id"], answer="LOCALHOST"), 202)

    assert (run.wait()["status"], run.results(host="localhost")) == ("error", [])
    assert "not in the inventory" in run["message"]


def delegated(name, to, **more):
    return {"name": name, "debug": None, "delegate_to": to, "ignore_errors": True} | more


def test_the_templates_own_localhost_works_beside_an_answer_that_cannot(server, operator):
    copies = {"copied": "{{ target | lower | replace(' ', '') }}", "cacheable": True}
    own = [
        {"set_fact": copies | {"own_fact": "localhost"}},
        {"add_host": {"name": "a", "added": "{{ copied }}"}},
        delegated("word", "localhost"),
        delegated("variable", "{{ builder | lower }}"),
        delegated("fact", "{{ own_fact }}"),
        delegated("loop", "{{ item }}", loop=["localhost"]),
    ]
    chosen = [
        delegated("answer", copies["copied"]),
        delegated("fact", "{{ copied }}"),
        delegated("cached fact", "{{ ansible_facts.copied }}"),
        delegated("host's variable", "{{ added }}"),
        delegated("loop", "{{ item }}", loop="{{ [copied] }}"),
    ]
    plays = [play("localhost"), play("{{ builder }}"), play("a", *own), play("a", *chosen)]

    run = launch(server, operator, plays, "LOCAL HOST", {"builder": "localhost"}).wait()

    assert [each["status"] for each in run.results(host="localhost")] == ["ok", "ok"]
    was_refused = ["delegates this task" in str(each["result"]) for each in run.results(host="a")]
    assert was_refused == [False] * len(own) + [True] * len(chosen)


def test_an_answer_about_something_else_hinders_nothing(server, operator):
    tasks = [
        {"set_fact": {"builder": "{{ unset | default('localhost') }}"}},
        delegated("computed fact", "{{ builder }}"),
    ]
    plays = [
        play("a", *tasks),
        play("{{ 'localhost' if target == 'v2' else target }}"),
        play("{{ places[target] }}", vars={"places": {"v2": "localhost"}}),
    ]

    run = launch(server, operator, plays, "v2").wait()

    assert [each["status"] for each in run.results()] == ["ok"] * 4


def test_what_a_secret_question_falls_back_on_is_a_secret(server, operator):
    said = ["{{ pin }}", "{{ pin | length }}", "{{ other }}"]
    saved = DO_NOTHING | {"args": {"msg": said}}
    saved["extra_vars"] = {"pin": "Kx7-fallback", "other": "{{ 6 * 7 }}"}
    survey = [{"name": name, "type": "secret"} for name in ("pin", "other")]
    path = f"/templates/{new_template(server, saved, survey=survey)}"
    read = expect(operator.get(path), 200)
    server.save(path, **read)

    run = operator.run(template=read["name"])

    assert read["run"]["extra_vars"] == {"pin": MASK, "other": "{{ 6 * 7 }}"}
    assert run.returned("msg") == [[MASK, computed(12), computed(42)]]
    assert "Kx7" not in json.dumps([run, run.events()])
    assert list(server.refusal(path, "PUT", **read | {"survey": []})) == ["run.extra_vars.pin"]


def test_a_schedules_secret_answer_stays_secret_when_its_question_changes(server):
    name = new_template(server, survey=[{"name": "pin", "type": "secret"}])
    path = f"/schedules/{name}"
    server.save(path, template=name, cron="0 0 1 1 *", extra_vars={"pin": "Kx7-pin"})
    server.save(f"/templates/{name}", run=DO_NOTHING, survey=[{"name": "pin", "min": 7, "max": 7}])

    switched = server.post(f"{server.url}/schedules/{name}/switch", data={"enabled": "false"})
    paused = expect(server.get(path), 200)

    assert (switched.status_code, paused["enabled"]) == (303, False)
    assert paused["extra_vars"] == {"pin": MASK}
    # Only the stored answer has the length that the question now asks for.
    assert server.save(path, **paused | {"enabled": True})["extra_vars"] == {"pin": MASK}
    assert "Kx7" not in server.get(f"{server.url}/schedules/{name}/edit").text
    changed = server.save(path, **paused | {"extra_vars": {"pin": "visible"}})
    assert changed["extra_vars"] == {"pin": "visible"}


def test_no_form_or_rerun_runs_a_mask(server):
    secret = {"secret_vars": {"token": "Kx7-token"}}
    first = server.run(
        **DO_NOTHING, **secret, args="msg=x-Kx7-token", extra_vars={"a": "Kx7-token"}
    )
    shown = first["request"]
    form = {"what": "module", "module": "debug", "hosts": "localhost"}

    for field, text in (("args", shown["args"]), ("extra_vars", f"a: 'a {MASK} b'")):
        page = server.post(f"{server.url}/runs/new", data=form | {field: text})
        assert (page.status_code, "where an earlier run had a secret" in page.text) == (422, True)
    assert list(server.refusal(**DO_NOTHING, extra_vars=shown["extra_vars"])) == ["extra_vars.a"]
    refused = expect(first.post("save-as-template", name=unique("leaky")), 409)
    assert "a secret's value in its `args`" in refused["detail"]
    banner = server.post(f"{server.url}/runs/new", data=form | {"args": f"msg={'*' * 40}"})
    assert banner.status_code == 303

    assert list(server.refusal(**DO_NOTHING, args=shown["args"])) == ["args"]
    saved = DO_NOTHING | {"args": shown["args"]}
    assert list(server.refusal(f"/templates/{unique('t')}", "PUT", run=saved)) == ["run.args"]
    assert Run(server, expect(first.post("rerun"), 202)).wait()["status"] == "successful"

"""Steps that only wait for approval, and steps whose hosts an earlier step names."""

import pytest

from tests.support.client import Run, expect
from tests.support.pipelines import run_of, statuses
from tests.support.team import Stage
from tests.support.users import new_user

GO = {"name": "go", "approval": True}
THREE = {"hosts": "all", "inventory_text": "a\nb\nc\n"}


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.mark.slow
def test_an_approval_is_decided_in_the_environment_that_it_guards(server, works, tmp_path):
    prod = Stage(server, tmp_path, hosts=["web1"])
    deploy = works.step("deploy", run={"inventory": prod.name, "hosts": "all"})
    name = works.pipeline(works.step("build"), GO, deploy)
    server.save(f"/users/{prod.dev.name}", role="operator")
    rejected = Run(server, prod.dev.start(template=name))
    waiting = run_of(rejected, "go", "waiting")

    assert (waiting["kind"], waiting["environment"]) == ("approval", prod.name)
    assert prod.dev.post(f"{waiting.path}/approve").status_code == 403
    expect(waiting.post("reject"), 202)
    assert statuses(rejected.wait()) == {
        "build": "successful",
        "go": "canceled",
        "deploy": "skipped",
    }
    assert rejected["status"] == "failed"
    assert waiting.post("rerun").status_code == 409

    works.spoil("deploy")
    approved = Run(server, prod.dev.start(template=name))
    expect(run_of(approved, "go", "waiting").post("approve"), 202)
    assert statuses(approved.wait()) == {
        "build": "successful",
        "go": "successful",
        "deploy": "failed",
    }
    assert run_of(approved, "go")["ansible_version"] is None

    again = expect(prod.dev.post(f"{approved.path}/rerun", json={"only": "failed"}), 202)
    assert run_of(Run(server, again), "deploy", "waiting")["reason"] == "approval"


def test_an_approval_that_was_skipped_lets_nothing_through(server, works):
    dev = new_user(server, "operator")
    name = works.pipeline(works.step("look"), GO | {"when": "changed"}, works.step("deploy"))

    assert statuses(dev.run(template=name))["deploy"] == "skipped"


@pytest.mark.parametrize(
    ("output", "status", "hosts"),
    [
        ({"new": ["a", "c"]}, "successful", ["a", "c"]),
        ({"new": []}, "skipped", None),
        ({"new": {"a": 1}}, "failed", None),
        ({"new": ["*"]}, "failed", None),
        ({"other": 1}, "failed", None),
    ],
)
def test_a_step_runs_on_the_hosts_that_an_output_names(server, works, output, status, hosts):
    set_up = works.step("set_up", run=THREE, ask=["limit"], limit_from="new")
    name = works.pipeline(works.step("make", puts_out=output), set_up, works.step("tell"))

    run = server.run(template=name)

    after = "skipped" if status == "failed" else "successful"
    assert statuses(run)["tell"] == after
    assert statuses(run)["set_up"] in ((status, "error") if status == "failed" else (status,))
    assert not hosts or sorted(run_of(run, "set_up")["recap"]) == hosts


def test_a_list_passes_from_one_step_to_the_next(server, works):
    use = works.step("use", [{"name": "machines", "type": "data", "required": True}])
    name = works.pipeline(works.step("make", puts_out={"machines": [{"ip": 1}]}), use)

    assert server.run(template=name)["status"] == "successful"
    assert works.done[-1] == "use [{'ip': 1}]"


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"name": "forgotten"}, "Give a `template`"),
        (GO | {"limit": "a"}, "goes only with a `template`"),
        (GO | {"edges": {"first": "success"}, "when": "always"}, "not both"),
        (GO | {"edges": {}}, "at least one edge"),
        (GO | {"edges": {"frist": "success"}}, "Did you mean `first`"),
    ],
)
def test_a_step_that_cannot_work_is_refused(server, works, step, cause):
    refused = server.refusal("/templates/odd", "PUT", steps=[works.step("first"), step])

    assert cause in " ".join(refused.values())

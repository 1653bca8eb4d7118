"""On an Ansible that differs from the one expected, a guard refuses and a cache gives way."""

import re

import pytest

from tests.support.ansible_version import needs_module_cache
from tests.support.buttons import new_template
from tests.support.light_server import LightServer
from tests.support.machine import ROOT
from tests.support.requests import local_hosts
from webapp.worker.inside.changes import Change
from webapp.worker.trial import changes_here


@pytest.fixture(scope="module")
def altered(tmp_path_factory):
    env = {"PYTHONPATH": str(ROOT / "tests/support/other_ansible")}
    server = LightServer(tmp_path_factory.mktemp("altered"), env=env, fork_servers=0)
    try:
        yield server.up()
    finally:
        server.destroy()


def other_ansible(how, change):
    return {"OTHER_ANSIBLE": f"{how} {change.value.target}"}


def launch(server, how, change, **play):
    """A launch that needs every guard."""
    plays = [{"hosts": "all", "gather_facts": False, "tasks": [{"ping": None}]} | play]
    run = {"plays": plays, "inventory": local_hosts("web1"), "limit": "web*"}
    run["credential"] = {"env": other_ansible(how, change)}
    name = new_template(server, run, survey=[{"name": "target"}], ask=["limit"])
    return server.run(template=name, limit="web1", extra_vars={"target": "localhost"})


@pytest.mark.parametrize(
    ("how", "change", "why"),
    [
        ("removed", Change.PROMPTS, "it is not there"),
        ("removed", Change.SHARED_MEMORY_PREFIX, "it is not there"),
        ("with_other_parameters", Change.LITERAL_ANSWERS, "it has no parameter `unsafe`"),
        *(
            ("bypassed", change, "Ansible did not call it")
            for change in Change
            if change.value.precedes_tasks and "." in change.value.target.partition(":")[2]
        ),
    ],
    ids=lambda each: getattr(each, "name", each),
)
def test_a_guard_that_cannot_take_effect_refuses_the_run(altered, how, change, why):
    run = launch(altered, how, change)

    assert run.outcome == ("error", "internal")
    assert f"{change.value.reason}, but {why}" in run["message"]
    assert run.events("task") == [] and "pong" not in run.log()


def test_no_question_is_asked_whose_answer_would_be_templated(altered):
    run = launch(altered, "bypassed", Change.LITERAL_ANSWERS, vars_prompt=[{"name": "word"}])

    assert run.outcome == ("error", "internal")
    assert Change.LITERAL_ANSWERS.value.reason in run["message"]
    assert run.events("prompt") == []


@needs_module_cache
@pytest.mark.slow
def test_a_cache_that_cannot_hook_in_gives_way_and_the_doctor_warns(altered):
    how = "with_other_parameters", Change.PAYLOAD_CACHE

    run = launch(altered, *how)
    doctor = altered.cli("doctor", env=altered.env | other_ansible(*how))

    assert (run["status"], run.returned("ping")) == ("successful", ["pong"])
    assert doctor.returncode == 0
    assert re.findall(r"warning +Changing (\S+)", doctor.stdout) == [how[1].value.target]


@pytest.mark.slow
def test_the_doctor_names_a_guard_that_does_not_work(altered):
    doctor = altered.cli("doctor", env=altered.env | other_ansible("bypassed", Change.SECOND_LIMIT))

    assert doctor.returncode == 1
    assert Change.SECOND_LIMIT.value.reason in doctor.stdout


def test_every_change_takes_effect_on_this_ansible(altered):
    assert f"All {len(changes_here())} changes" in altered.cli("doctor").stdout

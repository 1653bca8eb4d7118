import pytest

from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.client import expect

NEEDED = [{"name": "version", "required": True}]


@pytest.fixture(scope="module")
def plain(server):
    return new_template(server)


@pytest.fixture(scope="module")
def asking(server):
    survey = [*NEEDED, {"name": "token", "type": "secret"}]
    return new_template(server, survey=survey, ask=["check"])


def refusal(server, **body):
    return server.refusal(f"/templates/{unique('pipeline')}", "PUT", **body)


@pytest.mark.parametrize(
    ("steps", "field", "cause"),
    [
        ([], "steps", "at least one step"),
        ([{"name": "a"}, {"name": "a"}], "steps.1.name", "Two steps"),
        ([{"name": "build"}, {"name": "b", "needs": ["biuld"]}], "steps.1.needs", "`build`?"),
        ([{"name": "a", "needs": "b"}, {"name": "b"}], "steps.0.needs", "a needs b needs a"),
        ([{"name": "a", "needs": ["a"]}], "steps.0.needs", "a needs a"),
        ([{"name": "a", "when": "failure"}], "steps.0.when", "that could fail"),
        ([{"name": "a", "when": "never"}], "steps.0.when", "always"),
        ([{"name": "a", "template": "missing"}], "steps.0.template", "no template named missing"),
        ([{"name": "a", "limit": "web"}], "steps.0.limit", "does not let a launch set"),
        ([{"name": "a", "extra_vars": {"x": 1}}], "steps.0.extra_vars.x", "does not ask"),
    ],
)
def test_steps_that_cannot_work_are_refused(server, plain, steps, field, cause):
    assert cause in refusal(server, steps=[{"template": plain} | each for each in steps])[field]


def test_a_required_question_needs_something_that_could_answer_it(server, plain, asking):
    step = {"name": "deploy", "template": asking}

    assert "needs an answer" in refusal(server, steps=[step])["steps.0.extra_vars.version"]
    for body in (
        {"steps": [step | {"extra_vars": {"version": "1"}}]},
        {"steps": [step], "survey": NEEDED},
        {"steps": [{"name": "build", "template": plain}, step]},
    ):
        server.save(f"/templates/{unique('pipeline')}", **body)


def test_what_a_pipeline_asks_for_must_reach_every_step(server, plain, asking):
    asks = {"name": "b", "template": asking}
    steps = [{"name": "a", "template": plain}, asks]

    assert "must ask for it too" in refusal(server, steps=steps, ask=["check"])["steps.0.template"]
    assert "steps.0.check" in refusal(server, steps=[asks | {"check": False}], ask=["check"])
    assert "ask" in refusal(server, steps=steps, ask=["inventory"])
    assert "ask" in refusal(server, steps=steps, ask=["ref"])
    assert "not both" in refusal(server, steps=steps, run=DO_NOTHING)["steps"]


def test_pipelines_do_not_nest_and_keep_their_templates(server, plain):
    inner = new_template(server)
    outer = server.save(f"/templates/{unique('p')}", steps=[{"name": "a", "template": inner}])

    for name in (unique("p"), outer["name"]):
        steps = [{"name": "a", "template": outer["name"]}]
        refused = server.refusal(f"/templates/{name}", "PUT", steps=steps)
        assert "is a pipeline" in refused["steps.0.template"]
    turned = server.put(f"/templates/{inner}", json={"steps": [{"name": "a", "template": plain}]})
    assert outer["name"] in expect(turned, 409)["detail"]
    assert outer["name"] in expect(server.delete(f"/templates/{inner}"), 409)["detail"]
    assert "is a pipeline" in server.refusal("/runs/preview", template=outer["name"])["template"]
    (warning,) = server.save(f"/templates/{inner}", run=DO_NOTHING, survey=NEEDED)["warnings"]
    assert outer["name"] in warning and "version" in warning


def test_a_steps_secret_is_masked_and_survives_a_save(server, asking):
    answers = {"version": "1", "token": "s3cret-of-a-step"}
    path = f"/templates/{unique('pipeline')}"
    saved = server.save(path, steps=[{"name": "a", "template": asking, "extra_vars": answers}])

    assert saved["steps"][0]["extra_vars"] == {"version": "1", "token": "********"}
    assert server.save(path, **saved)["steps"] == saved["steps"]
    assert "s3cret" not in server.get("/audit").text

from tests.support.ansible_version import computed
from tests.support.buttons import new_template, unique
from tests.support.client import expect

SAY = {"hosts": "localhost", "module": "debug", "args": {"msg": ["{{ a }}", "{{ b | length }}"]}}


def save_as(run):
    return expect(run.post("save-as-template", name=unique("saved")), 201)


def test_a_saved_run_does_the_same_again(server):
    data = {"texts": ["{{ 6 * 7 }}", "{% raw %}{#\n", "#jinja2:x\n{{{", "007"], "on": False}
    run = server.run(**SAY, extra_vars={"a": data}, secret_vars={"b": "a-secret"})

    saved = save_as(run)

    assert saved["run"]["secret_vars"] == {"b": "********"}
    assert (
        server.run(template=saved["name"]).returned("msg")
        == [[data, computed(8)]]
        == run.returned("msg")
    )
    expect(run.post("save-as-template", name=saved["name"]), 409)


def test_a_launchs_answers_become_defaults_even_after_its_template_has_gone(server):
    survey = [{"name": "a", "required": True}, {"name": "b", "type": "secret"}]
    name = new_template(server, SAY, survey=survey, ask=["diff"])
    run = server.run(template=name, extra_vars={"a": "{{ 6 * 7 }}", "b": "a-secret"}, diff=True)
    expect(server.delete(f"/templates/{name}"), 204)

    saved = save_as(run)

    assert [each["default"] for each in saved["survey"]] == ["{{ 6 * 7 }}", "********"]
    assert saved["run"]["diff"] is True
    assert server.run(template=saved["name"]).returned("msg") == [["{{ 6 * 7 }}", computed(8)]]

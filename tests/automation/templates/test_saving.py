import pytest

from tests.support.buttons import DO_NOTHING, new_template, unique
from tests.support.client import expect
from tests.support.users import new_user


def test_read_edit_and_write_keeps_every_secret(server):
    path = "/templates/" + new_template(
        server,
        DO_NOTHING | {"secret_vars": {"a": "first-secret"}, "credential": {"password": "second"}},
        survey=[{"name": "b", "type": "secret", "default": "third-secret", "pattern": "t.*"}],
        webhook={"secret": "fourth-secret"},
    )
    read = expect(server.get(path), 200)

    written = expect(server.put(path, json=read | {"description": "New"}), 200)

    assert written["run"]["secret_vars"] == {"a": "********"}
    assert written["run"]["credential"] == {"password": "********"}
    assert written["survey"][0]["default"] == written["webhook"]["secret"] == "********"
    assert written["webhook_url"] == f"{server.url}/api/v1{path}/webhook"
    assert (written["description"], written["ask"], written["approval"]) == ("New", [], False)
    assert "-secret" not in str(server.sql("SELECT * FROM templates"))


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"run": {"module": "ping"}}, "run.hosts"),
        ({"run": {"template": "other"}}, "run.template"),
        ({"run": {"playbook": "missing.yml"}}, "run.playbook"),
        ({"run": {"plays": "- ansible_password: [a"}}, "run.plays"),
        ({"run": DO_NOTHING | {"inventory": "missing"}}, "run.inventory"),
        ({"run": DO_NOTHING | {"secret_vars": {"a": "********"}}}, "run.secret_vars.a"),
        ({"ask": ["playbook"]}, "ask.0"),
        ({"ask": ["ref"]}, "ask"),
        ({"survey": [{"name": "a"}, {"name": "a"}]}, "survey.1.name"),
        ({"survey": [{"name": "ansible_user"}]}, "survey.0.name"),
        ({"survey": [{"name": "a", "required": True}], "webhook": {"secret": "s"}}, "webhook"),
    ],
)
def test_a_template_that_cannot_work_is_not_saved(server, body, field):
    path = f"/templates/{unique('wrong')}"

    assert list(server.refusal(path, "PUT", **{"run": DO_NOTHING} | body)) == [field]
    expect(server.get(path), 404)


def test_what_a_template_uses_cannot_be_deleted(server):
    inventory = server.save(f"/inventories/{unique('used')}", inventory=["a"])["name"]
    name = new_template(server, DO_NOTHING | {"inventory": inventory})

    assert name in expect(server.delete(f"/inventories/{inventory}"), 409)["detail"]
    expect(server.delete(f"/templates/{name}"), 204)
    expect(server.delete(f"/inventories/{inventory}"), 204)


def test_an_operator_reads_templates_but_does_not_change_them(server):
    path = f"/templates/{new_template(server)}"
    operator = new_user(server, "operator")

    expect(operator.get(path), 200)
    expect(operator.put(path, json={"run": DO_NOTHING}), 403)
    expect(new_user(server, "viewer").get(path), 403)

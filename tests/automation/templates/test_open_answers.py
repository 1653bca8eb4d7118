"""Answers that no list in the template spells out: data, free variables and looked-up choices."""

import pytest

from tests.support.buttons import new_template, unique
from tests.support.client import expect
from tests.support.git import vaulted, write_files
from tests.support.team import Stage

FLEET = "[web_eu]\nweb1\nweb2\n[web_old]\nweb3\n[db]\ndb1\n"


def saying(text, **more):
    return {"hosts": "localhost", "module": "debug", "args": {"msg": text}} | more


def offered(client, template, question, **query):
    return client.get(f"/templates/{template}/choices", params={"question": question, **query})


def test_data_and_free_variables_arrive_as_they_were_sent(server):
    run = saying("{{ [machines, colour] }}", extra_vars={"colour": "red"})
    survey = [{"name": "machines", "type": "data"}]
    name = new_template(server, run, survey=survey, ask=["extra_vars"], title="Deploy (prod) №1")
    answers = {"machines": [{"name": "{{ 6 * 7 }}", "cores": 2}], "colour": "{{ 1 + 1 }}"}

    done = server.run(template=name, extra_vars=answers)

    assert done.returned("msg") == [list(answers.values())]
    assert done["name"] == "Deploy (prod) №1"
    assert [each["name"] for each in server.all_of("/templates", q="(PROD) №1")] == [name]


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"ansible_connection": "local"}, "Ansible's own"),
        ({"hostvars": {}}, "Ansible's own"),
        ({"a b": 1}, "letters, digits"),
        ({"token": "mine"}, "template's secrets"),
        ({"users": {"{{ lookup('pipe', 'id') }}": 1}}, "plain data"),
        ({"machines": [{"__ansible_vault": vaulted("secret", "pw")}]}, "plain data"),
    ],
)
def test_a_launch_sets_only_plain_data(server, answers, cause):
    run, survey = (
        saying("hi", secret_vars={"token": "s3cret"}),
        [{"name": "machines", "type": "data"}],
    )
    name = new_template(server, run, survey=survey, ask=["extra_vars"])

    (message,) = server.refusal(template=name, extra_vars=answers).values()

    assert cause in message


def test_a_free_variable_cannot_put_a_play_on_the_server(server):
    plays = [
        {"hosts": "{{ targets | default([]) }}", "gather_facts": False, "tasks": [{"ping": {}}]}
    ]
    name = new_template(server, {"plays": plays, "inventory_text": FLEET}, ask=["extra_vars"])

    run = server.run(template=name, extra_vars={"targets": ["localhost"]})

    assert run["status"] == "error" and "the server itself" in run["message"]


def test_choices_come_from_the_inventory_and_are_checked(server):
    survey = [
        {"name": "host", "type": "choices", "choices_from": {"hosts": "web*:localhost"}},
        {"name": "group", "type": "choice", "choices_from": {"groups": "*,!web_old"}},
    ]
    run = saying("{{ host }}", hosts="web1", inventory_text=FLEET, limit="!web2")
    name = new_template(server, run, survey=survey)

    refused = server.refusal(template=name, extra_vars={"host": ["web1", "db1"], "group": "all"})

    assert expect(offered(server, name, "host"), 200) == {"choices": ["web1", "web3"]}
    assert refused["extra_vars.host"].startswith("Choose from: web1, web3.")
    assert refused["extra_vars.group"].startswith("Choose from: db, web_eu.")
    assert server.run(template=name, extra_vars={"host": ["web3"]}).returned("msg") == [["web3"]]


@pytest.mark.slow
def test_choices_show_nothing_of_another_environment(module_server, tmp_path):
    server = module_server
    prod, staging = Stage(server, tmp_path, hosts=["prod1"]), Stage(server, tmp_path, hosts=["s1"])
    both = {"ask": ["inventory"], "inventories": [prod.name, staging.name]}
    lists = [{"set_stats": {"data": {"builds": "{{ [inventory_hostname, 7] }}"}}}]
    lister = new_template(server, {"hosts": "all", "tasks": lists}, **both)
    survey = [
        {
            "name": "build",
            "type": "choice",
            "choices_from": {"output": "builds", "template": lister},
        },
        {"name": "host", "type": "choice", "choices_from": {"hosts": "all"}},
    ]
    name = new_template(server, saying("is {{ build + 1 }}", hosts="all"), survey=survey, **both)
    server.run(template=lister, inventory=prod.name)

    assert "no successful run" in offered(staging.dev, name, "build").text
    assert "prod1" not in offered(staging.dev, name, "host", inventory=prod.name).text
    server.run(template=lister, inventory=staging.name)
    server.run(template=lister, inventory=prod.name)

    assert offered(staging.dev, name, "build").json() == {"choices": ["s1", 7]}
    assert offered(server, name, "build").json() == {"choices": ["prod1", 7]}
    launch = {"template": name, "inventory": staging.name}
    assert "prod1" not in str(staging.dev.refusal(**launch, extra_vars={"build": "x", "host": "x"}))
    assert staging.dev.run(**launch, extra_vars={"build": "7"}).returned("msg") == ["is 8"]


def test_a_run_can_have_another_folder_of_its_project(server, save_project, tmp_path):
    play = "- {hosts: all, gather_facts: false, roles: [greet]}"
    files = {"hosts": "one\n", "a/ansible.cfg": "", "b/ansible.cfg": "[defaults]\nroles_path = own"}
    files |= {"b/site.yml": play, "b/own/greet/tasks/main.yml": "- debug: {msg: from b}"}
    write_files(tmp_path / "repo", files)
    project = save_project(path=str(tmp_path / "repo"), directory="a")
    hosts = server.save(f"/inventories/{unique('i')}", project=project, path="../hosts")["name"]
    request = {"project": project, "playbook": "site.yml", "inventory": hosts}

    assert server.run(**request, directory="b").returned("msg") == ["from b"]
    assert "no playbook" in server.refusal(**request)["playbook"]
    assert "from its top" in server.refusal(**request, directory="../x")["directory"]


def test_a_blank_title_is_none(server):
    name = new_template(server, {"module": "ping", "hosts": "all"}, title=" ")

    assert not server.get(f"/templates/{name}").json().get("title")

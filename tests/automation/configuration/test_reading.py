import json
import random

import jsonschema_rs
import pytest
import yaml

from playdeck.formats.yaml_text import as_tidy_yaml
from tests.support.client import expect
from tests.support.configuration import PING, applied, exported, post, refused, unique

ODD = ["1.10", "no", "012345", "089", "1e3", "~", "2030-01-31", "12:30", "<<", "=", " a", "😀"]
LINES = ["a\n", "a\nb", "\ta\nb \n\n", " a\n\tb\n", "\n\n", "a\r\nb", "a\x85b\n", "a\u2028\n"]


def test_an_export_is_tidy_and_reads_back_exactly(server):
    n = unique()
    variables = {f"v{i}": each for i, each in enumerate([*ODD, *LINES, 1.5, 1e-07, 1e22, 7, False])}
    variables |= {"on": None, "1": {}}
    tasks = "- name: Say it \n  debug: {msg: 'a\tb'}\n"
    run = {"tasks": tasks, "hosts": "localhost", "check": False, "extra_vars": variables}
    server.save(f"/templates/{n}", run=run, approval=False, ask=["limit"])

    text = exported(server)

    del run["check"]
    assert yaml.safe_load(text)["templates"][n] == {"run": run, "ask": ["limit"]}
    assert "      tasks: |\n        - name: Say it \n          debug" in text
    assert applied(server, text, dry_run=True) == {}
    assert applied(server, server.get("/config").text, dry_run=True) == {}


@pytest.mark.parametrize("loader", [yaml.SafeLoader, yaml.CSafeLoader])
def test_any_text_is_written_so_that_it_reads_back(loader):
    chance = random.Random(1)
    pieces = [*"\n\n\n  \t#:-a'\"|\r\x85\ufeff😀", "---", "..."]
    texts = ["".join(chance.choices(pieces, k=chance.randrange(7))) for _ in range(1000)]
    document = {"list": texts, "keys": dict.fromkeys(texts, 1), "last": "a\n\n"}
    assert yaml.load(as_tidy_yaml(document), loader) == document


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_write_it(server, encoding):
    n = unique()
    text = f"""\
# A comment
x-usual: &usual {{module: ping, hosts: all, forks: 2}}
templates:
  {n}:
    description: 2024
    run:
      <<: *usual
      hosts: localhost  # Its own wins.
      become: yes
      extra_vars: {{version: 1.10, mode: 0644, day: 2030-01-31, on: no, count: 3}}
"""
    applied(server, text.replace("\n", "\r\n").encode(encoding))

    saved = server.get(f"/templates/{n}").json()
    variables = {"version": "1.10", "mode": "0644", "day": "2030-01-31", "on": False, "count": 3}
    assert saved["run"] == PING | {"forks": 2, "become": True, "extra_vars": variables}
    assert saved["description"] == "2024"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("credentials:\n  a: {username: a}\n  a: {username: b}\n", 3, "on line 2 too"),
        (
            '{"credentials": {"a":\n\t{"username": "\\ud83d\\ude00",\n"username": "b"}}}',
            3,
            "repeated",
        ),
        ("credentials:\n\ta: {}\n", 2, "not tabs"),
        ("credentials:\n  a:\n    password: ********\n", 3, "Put quotes around"),
        ("credentials:\n  a:\n    password: !hunter22 x\n", 3, "Quote what starts with !"),
        ("templates:\n  a:\n    description: {{ x }}\n", 3, "starts with {{"),
        ("schedules:\n  a:\n    cron: */5 * * * *\n", 3, "a value that starts with *"),
        ("templates:\n<<<<<<< HEAD\n  a: {}\n=======\n>>>>>>> b\n", 3, "merge conflict"),
        ("templates:\n\xa0\xa0a: {}\n", 2, "no-break spaces"),
        ("templates: [a]\n", 1, "Give each name"),
        ("templates:\n  a: 3\n", 2, "an object"),
        ("templates:\n  a/b: {}\n", 2, "A name has"),
        ("templates:\n  a: {<<: 3}\n", 2, "`<<` takes"),
        ("{}\n---\n{}\n", 2, "single document"),
        (b"# a\n# \xe9\n{}", 2, "UTF-8"),
        ("x-a: &a [*a]", None, "refers to itself"),
        ("[]", None, "must be an object"),
        ("", None, "empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(server, text, line, cause):
    problem = expect(post(server, text), 422)
    assert cause in problem["detail"]
    assert "hunter22" not in json.dumps(problem)
    assert problem["errors"][0].get("line") == line


def test_the_schema_takes_a_document_and_refuses_a_wrong_field(server):

    check = jsonschema_rs.Draft202012Validator(server.get("/config/schema").json())
    good = {"x-a": 1, "templates": {"a": {"run": PING, "managed_by": "p"}}}
    assert check.is_valid(good)
    assert not check.is_valid({"templates": {"a": {"rnu": PING}}})
    assert (
        "Did you mean `run`"
        in refused(server, {"templates": {"a": {"rnu": PING}}})["templates.a.rnu"]
    )

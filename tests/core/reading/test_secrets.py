"""Reading a thing, editing it and writing it back never gives one owner another's secret."""

import json

import pytest

from webapp.core.bootstrap import create_base_app
from webapp.core.problems import Invalid
from webapp.core.reading import secrets
from webapp.core.settings import Settings
from webapp.runs.request import map_request

TASKS = [
    {"debug": {"msg": name}, "vars": {"ansible_password": f"{name}-secret"}} for name in ("a", "b")
]
LINES = "".join(f"- add_host: name={name} ansible_password={name}-secret\n" for name in "ab")
PLAYS = "".join(
    f'- {{name: {name}, vars: {{ansible_become_pass: "{name}-secret"}}}}\n' for name in "ab"
)
LOGINS = [{"username": name, "password": f"{name}-secret"} for name in "ab"]


@pytest.fixture(autouse=True)
def _application(tmp_path):
    with create_base_app(Settings(instance=tmp_path)).app_context():
        yield


def parts(value):
    return value.splitlines(keepends=True) if isinstance(value, str) else value


def edited(value, edit):
    return "".join(edit(parts(value))) if isinstance(value, str) else edit(value)


@pytest.mark.parametrize(
    "edit",
    [list, lambda items: items[1:], lambda items: items[::-1]],
    ids=["same", "cut", "turned"],
)
@pytest.mark.parametrize(
    ("field", "value"),
    [("tasks", TASKS), ("tasks", LINES), ("plays", PLAYS), ("credential", LOGINS)],
    ids=["tasks", "key=value", "plays", "credentials"],
)
def test_each_item_keeps_its_own_secret(field, value, edit):
    read = secrets.hide(map_request, {field: value})[field]
    assert "-secret" not in json.dumps(read)

    written = secrets.restore(map_request, {field: edited(read, edit)}, {field: value})

    assert written == {field: edited(value, edit)}


def test_items_that_differ_only_in_their_secrets_keep_their_order_or_are_refused():
    stored = {"tasks": [{"vars": {"ansible_password": secret}} for secret in ("one", "two")]}
    read = secrets.hide(map_request, stored)

    assert sorted(secrets.texts_of([*secrets.find(map_request, stored).values()])) == ["one", "two"]
    assert secrets.restore(map_request, read, stored) == stored
    with pytest.raises(Invalid, match=r"tasks\.0\.vars\.ansible_password"):
        secrets.restore(map_request, {"tasks": read["tasks"][1:]}, stored)


def test_a_groups_variable_that_is_named_like_a_secret_is_hidden():
    body = {"inventory": {"web": {"hosts": ["a"], "vars": {"password": "x", "rack": "b2"}}}}

    hidden = secrets.hide(map_request, body)["inventory"]["web"]["vars"]

    assert hidden == {"password": "********", "rack": "b2"}

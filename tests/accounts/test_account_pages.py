"""What the pages of users, tokens and the audit offer, with environments and without."""

import re

import pytest

from tests.support.buttons import DO_NOTHING, unique
from tests.support.users import PASSWORD, new_user
from tests.support.visitor import Visitor


@pytest.fixture(scope="module")
def server(module_server):
    return module_server


@pytest.fixture
def signed_in():
    visitors = []

    def sign_in(server, role):
        visitors.append(visitor := Visitor(server))
        visitor.name = new_user(server, role, password=PASSWORD).name
        visitor.sign_in(visitor.name)
        return visitor

    yield sign_in
    for each in visitors:
        each.close()


def text_of(visitor, path):
    return visitor.get(path).raise_for_status().text


def token_roles(visitor):
    page = text_of(visitor, "/account/tokens/new")
    return re.findall(r'<option value="(viewer|operator|editor|admin)"', page)


@pytest.mark.slow
def test_a_server_without_environments_shows_nothing_of_them(new_server, signed_in):
    server = new_server(max_runs=0).up()
    server.save("/inventories/web", inventory=["web1"])
    server.save("/templates/ping", run=DO_NOTHING)
    editor = signed_in(server, "editor")
    kinds = ["inventories", "credentials", "templates", "schedules", "notifications"]
    paths = ["/", "/account", "/runs", "/runs/new", "/templates/ping/launch"]
    paths += [f"/{kind}{page}" for kind in kinds for page in ("", "/new")]
    sign = re.compile(r'href="/environments|name="environment"|This runs in')

    assert [path for path in paths if sign.search(text_of(editor, path))] == []
    assert token_roles(editor) == ["viewer", "operator"]

    server.save("/environments/prod", members={editor.name: "editor"})
    assert [path for path in paths if sign.search(text_of(editor, path))] == paths


def test_a_token_is_offered_the_roles_and_templates_that_its_user_has_anywhere(server, signed_in):
    member, approver, outsider = (signed_in(server, "viewer") for _ in range(3))
    prod, inside, outside = unique("prod"), unique("inside"), unique("outside")
    server.save(
        f"/environments/{prod}", members={member.name: "operator"}, approvers=[approver.name]
    )
    server.save(f"/inventories/{prod}", inventory=["web1"], environment=prod)
    server.save(f"/templates/{inside}", run=DO_NOTHING | {"inventory": prod})
    server.save(f"/templates/{outside}", run=DO_NOTHING)

    assert token_roles(outsider) == []
    assert token_roles(member) == ["viewer", "operator"]
    assert token_roles(approver) == ["viewer", "operator", "editor"]
    offered = text_of(member, "/account/tokens/new")
    assert (inside in offered, outside in offered) == (True, False)
    assert approver.submit("/account/tokens/new", name="phone", role="editor").status_code == 200


def test_groups_are_set_and_emptied_in_the_forms_and_the_audit_shows_them(server, signed_in):
    admin, name = signed_in(server, "admin"), unique("ana")

    def groups_after(path, typed):
        assert admin.submit(path, name=name, role="viewer", groups=typed).is_redirect
        return server.get(f"/users/{name}").json()["groups"]

    assert groups_after("/users/new", " @ops \r\n\r\n<b>devs\r\nops") == ["<b>devs", "ops"]
    assert groups_after(f"/users/{name}/edit", "") == []
    audit = text_of(admin, f"/audit?target=users/{name}")
    assert ("&lt;b&gt;devs" in audit, "<b>devs" in audit) == (True, False)


def test_the_audit_says_when_a_save_changed_nothing(server, signed_in):
    admin, path = signed_in(server, "admin"), f"templates/{unique('same')}"

    def says_so_after(**fields):
        server.save(f"/{path}", run=DO_NOTHING, **fields)
        return "Nothing changed" in text_of(admin, f"/audit?target={path}")

    assert not says_so_after()
    assert not says_so_after(approval=True)
    assert says_so_after(approval=True)


def test_the_count_of_all_runs_is_only_for_those_who_see_all(server):
    server.save(f"/environments/{unique('prod')}")
    metrics = f"{server.url}/metrics"

    assert "playdeck_runs_accepted" in server.get(metrics).text
    narrowed = new_user(server, "editor").get(metrics).raise_for_status().text
    assert "playdeck_runs_accepted" not in narrowed

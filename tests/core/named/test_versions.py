"""Two editors do not overwrite each other."""

import pytest

from tests.support.buttons import unique
from tests.support.client import expect
from tests.support.heavy import at_once
from tests.support.users import PASSWORD

EDITS = {
    "credentials": [{"username": "first"}, {"username": "theirs"}, {"username": "mine"}],
    "users": [{"role": "viewer"}, {"disabled": True}, {"disabled": False, "password": PASSWORD}],
}
each_kind = pytest.mark.parametrize("kind", EDITS)


def put(server, path, body, tag):
    return server.put(path, json=body, headers={"If-Match": tag})


@each_kind
def test_a_change_from_a_stale_read_is_refused_and_changes_nothing(server, kind):
    path, (first, theirs, mine) = f"/{kind}/{unique('tagged')}", EDITS[kind]
    old = server.put(path, json=first).headers["ETag"]
    assert server.get(path).headers["ETag"] == old
    changed = put(server, path, theirs, old)

    assert "has been changed" in expect(put(server, path, mine, old), 412)["detail"]
    expect(server.delete(path, headers={"If-Match": old}), 412)

    assert server.get(path).json() == expect(changed, 200)
    newest = put(server, path, mine, f"{old}, W/{changed.headers['ETag']}").headers["ETag"]
    expect(server.delete(path, headers={"If-Match": newest}), 204)
    expect(put(server, path, mine, newest), 412)
    expect(server.get(path), 404)


@each_kind
def test_a_star_matches_whatever_exists_and_an_empty_tag_nothing(server, kind):
    path, body = f"/{kind}/{unique('starred')}", EDITS[kind][0]

    expect(put(server, path, body, "*"), 412)
    server.save(path, **body)

    assert [put(server, path, body, tag).status_code for tag in ("*", "", '"')] == [200, 412, 412]


@each_kind
def test_of_changes_from_one_read_only_one_is_made(server, kind):
    path, (first, theirs, _) = f"/{kind}/{unique('raced')}", EDITS[kind]
    tag = server.put(path, json=first).headers["ETag"]

    answers = at_once(*[lambda: put(server, path, theirs, tag)] * 8)

    assert sorted(each.status_code for each in answers) == [200] + [412] * 7

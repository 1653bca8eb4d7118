import pytest

from tests.support.buttons import unique


@pytest.mark.parametrize(("kind", "body"), [("credentials", {"username": "a"}), ("users", {})])
def test_a_list_is_searched_by_the_words_of_a_name_across_pages(server, kind, body):
    own = unique("sought")
    for name in ("Zürich db", "ZÜRICH web", "a_b", "axb", "web Bern"):
        server.save(f"/{kind}/{own} {name}", **body)

    def found(words):
        items = server.all_of(f"/{kind}", q=f" {words}  {own} ", per_page=1)
        return [each["name"].removeprefix(f"{own} ") for each in items]

    assert found("zürich") == ["ZÜRICH web", "Zürich db"]
    assert found("web zür") == ["ZÜRICH web"]
    assert (found("a_b"), found("%")) == (["a_b"], [])

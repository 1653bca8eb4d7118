import pytest

from webapp.automation.templates.schema import WebhookIn
from webapp.automation.webhooks.push import Push, read_push


def a_push(ref="refs/heads/main", url="https://example.com/Team/ops.git"):
    return Push(ref, "a" * 40, [url], "trunk")


@pytest.mark.parametrize(
    ("git_url", "is_same"),
    [
        ("https://example.com/team/ops", True),
        ("https://deploy@example.com:8443/team/ops.git/", True),
        ("git@example.com:team/ops.git", True),
        ("ssh://git@example.com:2222/team/ops.git", True),
        ("https://example.com/fork/ops.git", False),
        ("https://example.org/team/ops.git", False),
        ("/team/ops.git", False),
    ],
)
def test_a_repository_is_known_by_any_of_its_addresses(git_url, is_same):
    assert a_push().is_to(git_url) is is_same


@pytest.mark.parametrize(
    ("ref", "hook", "own_ref", "passes"),
    [
        ("refs/heads/trunk", {}, None, True),
        ("refs/heads/main", {}, None, False),
        ("refs/tags/trunk", {}, None, False),
        ("refs/heads/stable", {}, "stable", True),
        ("refs/heads/trunk", {}, "stable", False),
        ("refs/tags/stable", {}, "stable", False),
        ("refs/heads/fix/a", {"branches": ["fix/*"]}, "stable", True),
        ("refs/tags/v1", {"branches": ["*"]}, None, False),
        ("refs/tags/v1", {"tags": ["v*"]}, None, True),
        ("refs/heads/trunk", {"tags": ["*"]}, None, False),
    ],
)
def test_the_filter(ref, hook, own_ref, passes):
    assert a_push(ref).passes(WebhookIn(secret="s", **hook), own_ref) is passes


@pytest.mark.parametrize(
    "more",
    [
        {"head_commit": {"id": "c" * 40}, "repository": {"ssh_url": "git@example.com:a/b.git"}},
        {"checkout_sha": "c" * 40, "project": {"git_ssh_url": "git@example.com:a/b.git"}},
    ],
    ids=["github", "gitlab"],
)
def test_an_annotated_tag_gives_its_commit(more):
    push = read_push({"ref": "refs/tags/v1", "after": "a" * 40} | more)

    assert (push.name, push.commit) == ("v1", "c" * 40)
    assert push.is_to("https://example.com/a/b")

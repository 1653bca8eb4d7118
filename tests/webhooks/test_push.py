import pytest

from webapp.job_templates.schema import WebhookIn
from webapp.webhooks.push import Push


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

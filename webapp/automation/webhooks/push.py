"""Reading a push from its payload. Nothing else of the payload reaches a run."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import parse_qs

from webapp.automation.templates.schema import WebhookIn
from webapp.core.problems import Invalid, Unreadable
from webapp.core.reading.documents import parse_json

_REF = re.compile(r"refs/(heads|tags)/([^\x00-\x20\x7f]{1,500})")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_URL_FIELDS = ("clone_url", "git_http_url", "ssh_url", "git_ssh_url", "html_url", "web_url", "url")
_WITH_SCHEME = re.compile(r"[a-z+]+://(?:[^/]*@)?(\[[^/]*\]|[^/:]*)(?::\d*)?(/.*)")
_LIKE_SCP = re.compile(r"(?:[^/@]*@)?([^/:]+):(.*)")
_USUAL_DEFAULTS = ["main", "master"]


@dataclass(frozen=True)
class Push:
    ref: str
    """In full, such as `refs/heads/main`."""
    commit: str
    urls: list[str]
    default_branch: str | None

    @property
    def name(self) -> str:
        return self.ref.split("/", 2)[2]

    @property
    def is_tag(self) -> bool:
        return self.ref.startswith("refs/tags/")

    @property
    def is_deletion(self) -> bool:
        return not self.commit.strip("0")

    def is_to(self, git_url: str) -> bool:
        return _repository(git_url) in map(_repository, self.urls)

    def passes(self, hook: WebhookIn, own_ref: str | None) -> bool:
        """With no filter only the template's own branch counts, lest any branch be deployed."""
        if hook.branches or hook.tags:
            patterns = hook.tags if self.is_tag else hook.branches
            return any(fnmatchcase(self.name, each) for each in patterns)
        if own_ref and own_ref != "HEAD":
            return own_ref == self.ref or (own_ref == self.name and not self.is_tag)
        usual = [self.default_branch] if self.default_branch else _USUAL_DEFAULTS
        return not self.is_tag and self.name in usual


def read_push(payload: dict[str, Any]) -> Push:
    ref, commit = payload.get("ref"), payload.get("after")
    if not (isinstance(ref, str) and _REF.fullmatch(ref)):
        raise Invalid("ref", "A push names a branch or tag in full, such as refs/heads/main.")
    if ref.startswith("refs/tags/") and str(commit).strip("0"):
        # After an annotated tag, `after` is the tag's own object.
        commit = payload.get("checkout_sha") or _part(payload, "head_commit").get("id") or commit
    if not (isinstance(commit, str) and _COMMIT.fullmatch(commit)):
        raise Invalid("after", "A push gives its commit's whole id.")
    about = _part(payload, "repository") | _part(payload, "project")
    urls = [url for name in _URL_FIELDS if isinstance(url := about.get(name), str) and url]
    branch = about.get("default_branch")
    return Push(ref, commit, urls, branch if isinstance(branch, str) else None)


def read_payload(body: bytes) -> dict[str, Any]:
    try:
        text = body.decode()
        if text.startswith("payload="):  # GitHub's and Gitea's form encoding.
            text = parse_qs(text).get("payload", [""])[0]
        payload = parse_json(text)
    except ValueError as error:
        raise Unreadable(f"The payload is not valid JSON: {error}") from None
    if not isinstance(payload, dict):
        raise Unreadable("The payload must be a JSON object.")
    return payload


def _part(payload: dict[str, Any], name: str) -> dict[str, Any]:
    return part if isinstance(part := payload.get(name), dict) else {}


def _repository(url: str) -> tuple[str, str]:
    """The host and path, which a repository's HTTPS and SSH addresses share."""
    url = url[:2000].lower()
    found = _WITH_SCHEME.fullmatch(url) or _LIKE_SCP.fullmatch(url)
    host, path = (found[1], found[2]) if found else ("", url)
    return host, path.strip("/").removesuffix(".git").rstrip("/")

"""Reading a push from its payload. Nothing else of the payload reaches a run."""

import json
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from webapp.automation.templates.schema import WebhookIn
from webapp.automation.webhooks.senders import json_in
from webapp.core.problems import Invalid, Unreadable
from webapp.core.reading.documents import letting_others_run

_REF = re.compile(r"refs/(heads|tags)/([^\x00-\x20\x7f\ud800-\udfff]{1,500})")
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
    before: str | None = None
    """Where the ref was until this push."""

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
    texts = (url for name in _URL_FIELDS if isinstance(url := about.get(name), str))
    urls = [url for url in texts if url and url.isprintable()]
    branch = about.get("default_branch")
    before = found[0] if (found := _COMMIT.fullmatch(str(payload.get("before")))) else None
    return Push(ref, commit, urls, branch if isinstance(branch, str) else None, before)


def read_pushes(body: bytes) -> list[Push]:
    """One, except from Bitbucket, which reports all the refs of a push together."""
    try:
        payload = json.loads(json_in(body), object_hook=letting_others_run)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"The payload is not valid JSON: {error}") from None
    if not isinstance(payload, dict):
        raise Unreadable("The payload must be a JSON object.")
    changes = _objects(_part(payload, "push").get("changes") or payload.get("changes"))
    if changes and "ref" not in payload:
        return [_from_bitbucket(each, _part(payload, "repository")) for each in changes]
    return [read_push(payload)]


def _from_bitbucket(change: dict[str, Any], repository: dict[str, Any]) -> Push:
    if "toHash" in change:  # Data Center.
        ref, commit = change.get("refId") or _part(change, "ref").get("id"), change["toHash"]
    else:  # Cloud. A deleted branch has only `old`.
        new = _part(change, "new")
        named = new or _part(change, "old")
        ref = (
            f"refs/{'tags' if 'tag' in str(named.get('type')) else 'heads'}/{named.get('name', '')}"
        )
        commit = _part(new, "target").get("hash") if new else "0" * 40
    links = _part(repository, "links")
    addresses = [each.get("href") for each in (*_objects(links.get("clone")), _part(links, "html"))]
    about = dict(zip(_URL_FIELDS, addresses, strict=False))
    about["default_branch"] = _part(repository, "mainbranch").get("name")
    before = change.get("fromHash") or _part(_part(change, "old"), "target").get("hash")
    return read_push({"ref": ref, "before": before, "after": commit, "repository": about})


def _objects(items: Any) -> list[dict[str, Any]]:
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []


def _part(payload: dict[str, Any], name: str) -> dict[str, Any]:
    return part if isinstance(part := payload.get(name), dict) else {}


def _repository(url: str) -> tuple[str, str]:
    """The host and path, which a repository's HTTPS and SSH addresses share."""
    url = url[:2000].lower()
    found = _WITH_SCHEME.fullmatch(url) or _LIKE_SCP.fullmatch(url)
    host, path = (found[1], found[2]) if found else ("", url)
    return host, path.strip("/").removesuffix(".git").rstrip("/")

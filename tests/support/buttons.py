"""Templates with names of their own, and pushes as git servers report them."""

import hashlib
import hmac
import json
import uuid

from tests.support.client import Client

HOOK_SECRET = "a secret for the hook"
DO_NOTHING = {"hosts": "localhost", "module": "debug"}


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def new_template(server, run=DO_NOTHING, **fields):
    """Save a template, and return its name."""
    return server.save(f"/templates/{unique('button')}", run=run, **fields)["name"]


def signature(body, secret):
    return hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def push_payload(url, commit, ref="refs/heads/main", **more):
    about = {"clone_url": url, "default_branch": "main"}
    return json.dumps({"ref": ref, "after": commit, "repository": about} | more).encode()


def as_github(body, secret=HOOK_SECRET, event="push"):
    return {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-Hub-Signature-256": f"sha256={signature(body, secret)}",
    }


def deliver(server, template, body, headers=None):
    """Send a webhook with no token; by default, as GitHub does."""
    with Client(server.url, token=None) as stranger:
        headers = as_github(body) if headers is None else headers
        return stranger.post(f"/templates/{template}/webhook", content=body, headers=headers)

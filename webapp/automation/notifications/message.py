"""What a notification says.

The run's `message` quotes up to 400 characters of a failed task's output, with known secrets
masked. That leaves the server, so each notification can leave it out.
"""

import uuid
from typing import Any

from webapp.core.settings import settings
from webapp.rundir.events import timestamp
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.models import Run
from webapp.runs.recap import recap_of

Message = dict[str, Any]

_MOST_HOSTS = 100
_FACTS = (
    *("id", "name", "kind", "status", "reason", "message", "rc"),
    *("user", "trigger", "template", "project", "commit"),
)
_VERBS = {
    Status.SUCCESSFUL: "succeeded",
    Status.FAILED: "failed",
    Status.ERROR: "ended with an error",
    Status.TIMEOUT: "timed out",
    Status.CANCELED: "was canceled",
}


class NotSent(Exception):
    """Its text is the cause, without the URL."""


def about_run(run: Run, include_output: bool) -> Message:
    wanted = "approval" if run.reason is Reason.APPROVAL else "an answer"
    title = f"Run {run.id} ({run.name}) {_VERBS.get(run.status, f'waits for {wanted}')}"
    url = f"{settings().public_url}/runs/{run.id}"
    recap = recap_of(run)
    failed = [host for host, each in recap.items() if each["failed"] or each["unreachable"]]
    times = {name: getattr(run, name) for name in ("created_at", "started_at", "finished_at")}
    facts = {
        **{name: getattr(run, name) for name in _FACTS},
        **{name: time and timestamp(time) for name, time in times.items()},
        "hosts": len(recap),
        "failed_hosts": sorted(failed)[:_MOST_HOSTS],
        "url": url,
    }
    summary = run.message
    if not include_output:
        facts["message"] = None
        summary = f"Failed hosts: {', '.join(sorted(failed)[:10])}" if failed else None
    body = "\n".join(filter(None, [summary, f"Launched by {run.user}.", url]))
    return _message(f"run.{run.status}", title, body, facts)


def as_test(name: str) -> Message:
    body = f"The notification {name} of {settings().public_url} works."
    return _message("test", "A test from playdeck", body, None)


def _message(event: str, title: str, body: str, run: dict[str, Any] | None) -> Message:
    return {"id": str(uuid.uuid4()), "event": event, "title": title, "body": body, "run": run}

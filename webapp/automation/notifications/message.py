"""What a notification says.

The run's `message` quotes up to 400 characters of a failed task's output, with known secrets
masked. That and its `outputs` leave the server, so each notification can leave them out.
"""

import json
import uuid
from typing import Any

from playdeck.formats.listing import first_few
from webapp.core.settings import settings
from webapp.history.drift import State, host_checks
from webapp.rundir.events import timestamp
from webapp.rundir.vocabulary import WAITS_FOR, Reason, Status
from webapp.runs.enqueue import Origin
from webapp.runs.models import Run, Trigger
from webapp.runs.outputs import outputs_of
from webapp.runs.recap import recap_of
from webapp.runs.steps import message_of, runs_behind

Message = dict[str, Any]

_MOST_HOSTS = 100
_MOST_IN_TEXT = 10
_LONGEST_OUTPUT_IN_TEXT = 100
_FACTS = (
    *("id", "name", "kind", "status", "reason", "message", "rc"),
    *("user", "trigger", "template", "project", "commit", "environment", "applies", "parent"),
)
_VERBS = {
    Status.SUCCESSFUL: "succeeded",
    Status.FAILED: "failed",
    Status.ERROR: "ended with an error",
    Status.TIMEOUT: "timed out",
    Status.CANCELED: "was canceled",
}
_DROPS: dict[Reason | None, str] = {
    Reason.REJECTED: "was rejected",
    Reason.SUPERSEDED: "was superseded",
}


class NotSent(Exception):
    """Its text is the cause, without the URL."""


def about_run(
    run: Run, occasions: list[str], changed: list[str], drifted: list[str], include_output: bool
) -> Message:
    """The first of the occasions is the message's event."""
    where = f" in {run.environment}" if run.environment else ""
    unchecked = _unchecked_hosts(run)
    title = f"Run {run.id} ({run.name}){where} {_what_happened(run, changed, drifted, unchecked)}"
    url = settings().run_url(run.id)
    recap = recap_of(run)
    failed = [host for host, each in recap.items() if each["failed"] or each["unreachable"]]
    times = {name: getattr(run, name) for name in ("created_at", "started_at", "finished_at")}
    facts = {
        **{name: getattr(run, name) for name in _FACTS},
        **{name: time and timestamp(time) for name, time in times.items()},
        "hosts": len(recap),
        "failed_hosts": sorted(failed)[:_MOST_HOSTS],
        "check": run.is_check,
        "changed_hosts": changed[:_MOST_HOSTS],
        "newly_drifted_hosts": drifted[:_MOST_HOSTS],
        "unchecked_hosts": unchecked[:_MOST_HOSTS],
        "outputs": outputs_of(run) if include_output else {},
        "url": url,
    }
    summary = facts["message"] = run.apply_refusal or message_of(run)
    if not include_output:
        facts["message"] = None
        summary = _listed("Failed hosts", sorted(failed))
    lines = [
        summary,
        _listed("Newly drifted", drifted),
        changed != drifted and _listed("Would change" if run.is_check else "Changed", changed),
        _listed("Not checked", unchecked),
        _listed("Outputs", [_output_in_brief(*each) for each in facts["outputs"].items()]),
        f"Launched by {run.user}.",
        url,
    ]
    body = "\n".join(line for line in lines if line)
    return _message(f"run.{occasions[0]}", title, body, facts) | {"occasions": occasions}


def about_refusal(template: str, origin: Origin, cause: str) -> Message:
    user, is_push = origin.by.name, origin.trigger is Trigger.WEBHOOK
    title = f"The {user.strip('()')} could not launch {template}"
    url = settings().public_url + (f"/templates/{template}/edit" if is_push else "/schedules")
    refusal = {"template": template, "trigger": origin.trigger, "user": user, "cause": cause}
    message = _message("launch.refused", title, f"{cause}\n{url}", None)
    return message | {"occasions": ["refused"], "refusal": refusal | {"url": url}}


def as_test(name: str) -> Message:
    body = f"The notification {name} of {settings().public_url} works."
    return _message("test", "A test from playdeck", body, None)


def _unchecked_hosts(run: Run) -> list[str]:
    dry_runs = [each for each in runs_behind(run) if each.is_check and each.status.ended]
    checks = (item for each in dry_runs for item in host_checks(each).items())
    return sorted({host for host, check in checks if check.state is State.UNKNOWN})


def _what_happened(run: Run, changed: list[str], drifted: list[str], unchecked: list[str]) -> str:
    if not run.status.ended:
        return f"waits for {WAITS_FOR[run.reason]}"
    if run.dropped_at and run.status is not Status.TIMEOUT:
        return "was not applied" if run.apply_refusal else _DROPS.get(run.reason, "did not run")
    if drifted:
        finding = f"found new drift on {_counted(drifted)}"
    elif changed:
        finding = f"{'would change' if run.is_check else 'changed'} {_counted(changed)}"
    elif unchecked and run.status is Status.SUCCESSFUL:
        finding = f"could not check {_counted(unchecked)}"
    else:
        return _VERBS[run.status]
    # "Succeeded" would read as if a check had found all in order.
    is_finding_all = run.is_check and run.status is Status.SUCCESSFUL
    return finding if is_finding_all else f"{_VERBS[run.status]}, and {finding}"


def _output_in_brief(name: str, value: Any) -> str:
    written = f"{name}={json.dumps(value, ensure_ascii=False)}"
    return written if len(written) <= _LONGEST_OUTPUT_IN_TEXT else name[:_LONGEST_OUTPUT_IN_TEXT]


def _counted(hosts: list[str]) -> str:
    return "1 host" if len(hosts) == 1 else f"{len(hosts)} hosts"


def _listed(label: str, hosts: list[str]) -> str | None:
    return f"{label}: {first_few(hosts, _MOST_IN_TEXT)}" if hosts else None


def _message(event: str, title: str, body: str, run: dict[str, Any] | None) -> Message:
    return {"id": str(uuid.uuid4()), "event": event, "title": title, "body": body, "run": run}

"""Turning a report of Ansible's process into an event."""

import json
import re
import textwrap
from typing import Any

import yaml

from webapp.common.escapes import without_colours
from webapp.rundir.events import Event
from webapp.rundir.job import Job
from webapp.rundir.vocabulary import AsyncStatus, EventType, ResultStatus
from webapp.worker.host_keys import changed_key_advice
from webapp.worker.reports import Report

_TYPES = {
    Report.TEXT: EventType.OUTPUT,
    Report.PREVIEW: EventType.OUTPUT,
    Report.PLAY: EventType.PLAY,
    Report.TASK: EventType.TASK,
    Report.RESULT: EventType.RESULT,
    Report.ITEM: EventType.ITEM,
    Report.RETRY: EventType.RETRY,
    Report.ASYNC: EventType.ASYNC,
    Report.RECAP: EventType.RECAP,
    Report.PROMPT: EventType.PROMPT,
}
_FAILURES = (ResultStatus.FAILED, ResultStatus.IGNORED, ResultStatus.RESCUED)
# As JSON, as YAML, and as the callbacks `minimal` and `oneline` show a command.
_SHOWS_RESULT = re.compile(r"=> (\{|$)|=>$| >>$| \(stdout\) ", re.MULTILINE)
_NOT_WORTH_SHOWING = ("invocation", "diff", "exception", "warnings", "deprecations")


def translate(
    report: dict[str, Any], job: Job | None = None, as_yaml: bool = False
) -> Event | None:
    """Return our event, or None for one that viewers have no use for."""
    kind = report.get("event")
    if kind not in _TYPES:
        return None
    event: Event = {"type": _TYPES[kind], **report["event_data"]}
    if kind == Report.RESULT:
        _explain_changed_host_key(event, job)
        if jobs := _async_jobs(event, event.pop("async_seconds", None)):
            event["async_jobs"] = jobs
    if job and job.show_output and kind in (Report.RESULT, Report.ITEM):
        event["text"] = _with_output(event, as_yaml)
    return event


def _with_output(event: Event, as_yaml: bool) -> str:
    """Add what a module returned to a line that only says `ok` or `changed`."""
    text: str = event["text"]
    result = event["result"]
    succeeded = event["status"] in (ResultStatus.OK, ResultStatus.CHANGED)
    if not succeeded or not text or _SHOWS_RESULT.search(without_colours(text)):
        return text
    if event["action"] == "gather_facts":
        return text
    if "rc" in result and "stdout" in result:
        streams = (str(result.get(name) or "").removesuffix("\n") for name in ("stdout", "stderr"))
        return text + "".join(f"{stream}\n" for stream in streams if stream)
    shown = {key: value for key, value in result.items() if key not in _NOT_WORTH_SHOWING}
    if as_yaml:
        lines = textwrap.indent(yaml.safe_dump(shown, allow_unicode=True), "    ")
        return f"{text.rstrip()} =>\n{lines}"
    return f"{text.rstrip()} => {json.dumps(shown, indent=4, ensure_ascii=False)}\n"


def _explain_changed_host_key(event: Event, job: Job | None) -> None:
    message = event["result"].get("msg")
    unreachable = event["status"] == ResultStatus.UNREACHABLE
    if unreachable and (advice := changed_key_advice(str(message), job)):
        event["result"] = event["result"] | {"msg": f"{advice}\n{message}"}
        event["text"] += f"{advice}\n"


def _async_jobs(event: Event, seconds: int | None) -> list[dict[str, Any]]:
    """The async jobs that this result starts or reports on; a loop may have several."""
    result = event["result"]
    is_status_check = str(event["action"]).rpartition(".")[2] == "async_status"
    if not seconds and not is_status_check:
        return []
    items = result.get("results")
    parts: list[tuple[int | None, Any]] = [(None, result)]
    if items and isinstance(items, list) and "ansible_job_id" not in result:
        parts = list(enumerate(items))
    jobs = []
    for index, part in parts:
        if isinstance(part, dict) and part.get("ansible_job_id"):
            # Only a loop's items still say `failed`; for a whole task it is in the status.
            failed = bool(part.get("failed")) or (index is None and event["status"] in _FAILURES)
            status = _job_status(part, failed)
            job = {"jid": str(part["ansible_job_id"]), "status": status, "item": index}
            if seconds:
                job["seconds"] = seconds
            jobs.append(job)
    return jobs


def _job_status(result: dict[str, Any], failed: bool) -> AsyncStatus:
    # Ansible calls a job that it cannot find "finished".
    if result.get("msg") == "could not find job":
        return AsyncStatus.LOST
    if not result.get("finished"):
        return AsyncStatus.RUNNING
    failed = failed or result.get("rc") not in (None, 0)
    return AsyncStatus.FAILED if failed else AsyncStatus.FINISHED

"""Running a past request again."""

import re
from dataclasses import replace
from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from webapp.credentials.schema import Word
from webapp.problems import Conflict, Invalid
from webapp.reading.fields import Line, Schema, validate
from webapp.runs.control import require_control
from webapp.runs.launch import Origin, launch, stored_request
from webapp.runs.models import Run, RunHost
from webapp.runs.request import Patterns, RunRequest, Verbosity
from webapp.storage.database import db

_PLAIN_NAME = re.compile(r"\w[\w.-]*")


class RerunIn(Schema):
    only: Literal["failed"] | None = Field(
        None, description="Only the hosts that failed, were unreachable or did not finish."
    )
    ref: Word | None = None
    limit: Patterns | None = None
    check: bool | None = None
    verbosity: Verbosity | None = None
    start_at_task: Line | None = None


def rerun(run: Run, changes: RerunIn, origin: Origin) -> Run:
    require_control(run, origin.by)
    request = stored_request(run) | changes.model_dump(exclude={"only"}, exclude_none=True)
    request.setdefault("name", run.name)
    if run.commit and not changes.ref:
        request["ref"] = run.commit
    if changes.only:
        if changes.limit:
            raise Invalid("limit", "Give `only` or `limit`, not both.")
        request["limit"] = [_exactly(host) for host in hosts_to_retry(run)]
    return launch(validate(RunRequest, request), replace(origin, rerun_of=run.id))


def hosts_to_retry(run: Run) -> list[str]:
    if not run.status.ended:
        raise Conflict(f"Run {run.id} has not ended, so its failed hosts are not known yet.")
    unfinished = sa.select(RunHost.host).where(RunHost.run_id == run.id, ~RunHost.finished)
    failed = {
        host for host, counts in run.recap.items() if counts["failed"] + counts["unreachable"]
    }
    if not (hosts := failed.union(db.session.scalars(unfinished))):
        raise Conflict(f"No host failed or was left unfinished in run {run.id}.")
    return sorted(hosts)


def _exactly(host: str) -> str:
    """A pattern for this one name, even if it has characters that patterns give a meaning to."""
    if _PLAIN_NAME.fullmatch(host):
        return host
    escaped = re.sub(r"[^\w]", lambda found: f"\\U{ord(found[0]):08x}", host)
    return f"~^{escaped}$"

"""Running a past request again."""

from dataclasses import replace
from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from webapp.credentials.schema import Word
from webapp.job_templates.rules import Carried
from webapp.problems import Conflict, Invalid
from webapp.reading.fields import Line, Schema, validate
from webapp.runs.control import require_control
from webapp.runs.launch import Origin, launch, stored_request
from webapp.runs.models import Run, RunHost
from webapp.runs.request import Patterns, RunRequest, Verbosity, exactly
from webapp.storage.database import db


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
    if changes.only:
        if changes.limit:
            raise Invalid("limit", "Give `only` or `limit`, not both.")
        request["limit"] = [exactly(host) for host in hosts_to_retry(run)]
    commit = None if changes.ref else run.commit
    carried = None
    if run.template:
        # Apart from the request, so that the template's rules judge only what a person chose.
        carried = Carried(
            run.project,
            commit,
            limit=changes.limit is None,
            secret_answers=run.request.get("secret_vars", {}),
        )
    elif commit:
        request["ref"] = commit
    origin = replace(origin, rerun_of=run.id, name=run.name)
    return launch(validate(RunRequest, request), origin, carried)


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

"""Trying a credential as a run would: asking its secret stores, and opening its key."""

from pydantic import Field

from webapp.core.problems import Unavailable
from webapp.core.reading.fields import Line, Schema
from webapp.core.side_jobs import run_side_job
from webapp.core.web.api_blueprint import Out
from webapp.core.web.permissions import require_of_route
from webapp.resources.credentials.opening import open_credential
from webapp.resources.credentials.schema import CredentialIn
from webapp.resources.projects.resolve import resolve_project
from webapp.resources.projects.store import projects
from webapp.rundir.job import Job
from webapp.rundir.vocabulary import Reason, Status
from webapp.runs.plan import queue_for


class CredentialTestIn(Schema):
    project: Line | None = Field(None, description="For a plugin that its requirements install.")
    queue: Line | None = Field(None, description="Ask from a node that serves this queue.")


class CredentialTestOut(Out):
    ok: bool
    message: str


def try_credential(
    name: str, credential: CredentialIn, where: CredentialTestIn, is_admins: bool
) -> CredentialTestOut:
    """No host is contacted, and no secret comes back."""
    if where.project and (project := projects.find(where.project)):
        require_of_route(project.environments)
    opened = open_credential(credential, "", f"Credential {name}".strip(), is_admins)
    if not opened.deferred:
        return CredentialTestOut(ok=True, message="It uses no secret store, so none was asked.")
    job = Job(
        "",
        look_up_only=True,
        project=resolve_project(where.project).source if where.project else None,
        queue=queue_for(where.queue),
        run_login=opened.login,
        env=opened.env,
        credential_files=opened.files,
        secrets=opened.secrets,
        deferred=opened.deferred,
    )
    end = run_side_job(job)[-1]
    if end["status"] == Status.SUCCESSFUL:
        return CredentialTestOut(ok=True, message="Every secret was read from its store.")
    if end["reason"] in (Reason.BAD_CREDENTIAL, Reason.BAD_PROJECT):
        return CredentialTestOut(ok=False, message=end["message"])
    raise Unavailable(f"The test did not finish. {end['message']}")

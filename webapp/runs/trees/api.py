from flask import Response
from pydantic import Field

from webapp.core.problems import Forbidden
from webapp.core.reading.fields import Line, Schema
from webapp.core.settings import settings
from webapp.core.web.api_blueprint import Api, Out, answers
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.projects.store import projects
from webapp.runs.find import get_run
from webapp.runs.trees.storing import archive_of, may_download

api = Api("trees")

_GZIP = "application/gzip"


class TreeLimitsOut(Out):
    body_bytes: int = Field(description="For the whole request, with the archive in it.")
    unpacked_bytes: int = Field(description="For the tree's files together.")
    entries: int = Field(description="For its files, folders and links together.")
    directory: str | None = Field(description="That of the `project`, if one was named.")


class TreeLimitsQuery(Schema):
    project: Line | None = None


@api.get("/tree-limits", section="runs")
@requires(Permission.RUN_ANYTHING)
def tree_limits(query: TreeLimitsQuery) -> TreeLimitsOut:
    """Say how large a run's `tree` may be, and in which of its folders a project's runs start."""
    config = settings()
    return TreeLimitsOut(
        body_bytes=config.max_body_bytes,
        unpacked_bytes=config.max_tree_bytes,
        entries=config.max_tree_files,
        directory=projects.body_of(query.project, "project").directory if query.project else None,
    )


@api.get("/runs/<int:run_id>/tree", section="runs")
@requires(Permission.READ_RUNS)
@answers({200: _GZIP})
def download_tree(run_id: int) -> Response:
    """Download a run's tree as it was sent.

    Nothing in it is masked, so it is only for the editors and approvers of the run's environment.
    """
    if not may_download(get_run(run_id), current_actor()):
        raise Forbidden("A tree may hold secrets, so only editors and approvers can download it.")
    name = f'attachment; filename="run-{run_id}-tree.tar.gz"'
    headers = {"Content-Disposition": name, "Cache-Control": "no-store"}
    return Response(archive_of(run_id), mimetype=_GZIP, headers=headers)

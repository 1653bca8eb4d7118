import re
from urllib.parse import quote

from flask import Response
from pydantic import Field
from werkzeug.routing import PathConverter

from webapp.core.settings import this_app
from webapp.core.web.api_blueprint import Api, Out, answers
from webapp.core.web.paging import AfterName, Page, page_of
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.runs.find import get_run
from webapp.runs.kept_files.reading import content_of, files_left_out, get_file, list_files

_BYTES = "application/octet-stream"


class _FilePath(PathConverter):
    regex = r"[^/][\s\S]*"  # A file's name may hold a line break.
    part_isolating = False


api = Api("files")
api.record_once(lambda state: state.app.url_map.converters.update(file=_FilePath))


class FileOut(Out):
    path: str = Field(description="From `playdeck_files`, or from the project's folder.")
    size: int = Field(description="In bytes, as it is downloaded.")
    withheld: str | None = Field(description="Why only editors can download it, if that is so.")


class FilesOut(Page[FileOut]):
    left_out: list[str] = Field(description="What was not kept, each with its cause.")


@api.get("/runs/<int:run_id>/files")
@requires(Permission.READ_RUNS)
def index(run_id: int, query: AfterName) -> FilesOut:
    """List the files that are kept with a run."""
    run = get_run(run_id)
    files = list_files(run, query.per_page + 1, query.after)
    page = page_of(files, query, lambda file: file.path, FileOut.model_validate)
    return FilesOut(items=page.items, next=page.next, left_out=files_left_out(run))


@api.get("/runs/<int:run_id>/files/<file:path>")
@requires(Permission.READ_RUNS)
@answers({200: _BYTES})
def download(run_id: int, path: str) -> Response:
    """Download one of a run's files."""
    file = get_file(get_run(run_id), path, current_actor())
    name = path.rpartition("/")[2]
    plain = re.sub(r"[^\w .()+-]", "_", name, flags=re.ASCII)
    exact = "" if plain == name else f"; filename*=UTF-8''{quote(name)}"
    headers = {
        "Content-Length": str(file.size),
        # Hosts wrote it, so no browser may take it for one of our pages or scripts.
        "Content-Disposition": f'attachment; filename="{plain}"{exact}',
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return Response(content_of(this_app(), file), headers=headers, mimetype=_BYTES)

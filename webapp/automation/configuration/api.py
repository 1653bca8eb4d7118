import json
from typing import Any, Literal

from flask import Response, jsonify, request
from pydantic import Field

from playdeck.formats.yaml_text import as_tidy_yaml
from webapp.automation.configuration.applying import apply, plan_for
from webapp.automation.configuration.document import whole_documents
from webapp.automation.configuration.export import export
from webapp.automation.configuration.from_project import rules_of
from webapp.automation.configuration.plan import Action
from webapp.automation.configuration.reading import read_document
from webapp.automation.configuration.schema import Configuration, json_schema
from webapp.core.problems import Invalid
from webapp.core.reading.fields import Line, Schema
from webapp.core.web.api_blueprint import Api, Out, answers, takes_file
from webapp.core.web.bodies import read_file
from webapp.core.web.permissions import Actor, Permission, current_actor, requires
from webapp.resources.projects.store import projects

api = Api("configuration")

_JSON, _YAML = "application/json", "application/yaml"


class ExportQuery(Schema):
    format: Literal["json", "yaml"] | None = Field(
        None, description="By default, as `Accept` says."
    )


class ApplyQuery(Schema):
    dry_run: bool = Field(False, description="Check and compare, and change nothing.")
    prune: bool = Field(False, description="Delete what it leaves out of the kinds that it has.")
    project: Line | None = Field(
        None, description="With `dry_run`: try it as this project's `config` file."
    )


class ChangeOut(Out):
    thing: str = Field(description="Such as `templates/deploy`.")
    action: Action
    diff: dict[str, Any] = Field(description="By dotted path, as in the audit.")


class AppliedOut(Out):
    changes: list[ChangeOut]
    warnings: list[str] = Field([], description="It is left out if there is none.")


@api.get("/config")
@requires(Permission.EDIT_THINGS)
@answers({200: (_JSON, _YAML)})
def read(query: ExportQuery) -> Response:
    """Export all the named things that you may read, with their secrets masked."""
    accepted = request.accept_mimetypes.best_match([_JSON, _YAML], _JSON)
    kind = f"application/{query.format}" if query.format else accepted
    text = whole_documents.run(_exported, current_actor(), kind)
    return Response(text, content_type=kind, headers={"Vary": "Accept"})


def _exported(by: Actor, kind: str) -> str:
    document = export(by)
    return as_tidy_yaml(document) if kind == _YAML else json.dumps(document, indent=2) + "\n"


@api.post("/config")
@requires(Permission.EDIT_THINGS)
@takes_file(Configuration)
@answers({200: AppliedOut})
def change(query: ApplyQuery) -> Response:
    """Make the named things what a document says, wholly or not at all.

    The document is JSON or YAML, as the body or as one uploaded file.
    """
    document, by = read_document(read_file()), current_actor()
    if query.project:
        if not query.dry_run:
            raise Invalid("project", "This goes only with `dry_run`. A sync applies the file.")
        plan = plan_for(document, by, True, rules_of(projects.get_to_edit(query.project, by)))
    elif query.dry_run:
        plan = plan_for(document, by, query.prune)
    else:
        plan = apply(document, by, query.prune, through="config")
    changes = [ChangeOut(thing=c.entry.path, action=c.action, diff=c.diff) for c in plan.changes]
    applied = AppliedOut(changes=changes, warnings=plan.warnings)
    return Response(applied.model_dump_json(exclude_defaults=True) + "\n", content_type=_JSON)


@api.get("/config/schema")
@requires(Permission.PUBLIC)
@answers({200: _JSON})
def schema() -> Response:
    """The JSON Schema of a document, for editors."""
    return jsonify(whole_documents.run(json_schema))

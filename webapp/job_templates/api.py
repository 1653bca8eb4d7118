from pydantic import Field

from webapp.job_templates.approval import approve_run, reject_run
from webapp.job_templates.from_run import save_as_template
from webapp.job_templates.resolve import templates
from webapp.job_templates.rules import require_launch
from webapp.job_templates.show import SurveyOut, show_template
from webapp.named.routes import ThingOut, add_routes
from webapp.reading.fields import Line, Schema
from webapp.runs.find import get_run
from webapp.runs.show import RunOut, show_run
from webapp.web.api import Api, answers
from webapp.web.permissions import Permission, current_actor, requires

api = Api("templates")
add_routes(api, templates, show_template, read=Permission.READ_TEMPLATES)


class SaveAsIn(Schema):
    name: Line = Field(description="The new template's name.")


@api.get("/templates/<name>/survey")
@requires(Permission.LAUNCH_TEMPLATES)
def survey(name: str) -> SurveyOut:
    """Say what a launch of a template may set. A token for that template can read this."""
    require_launch(name, current_actor())
    return SurveyOut.model_validate(templates.get(name).shown)


@api.post("/runs/<int:run_id>/save-as-template")
@requires(Permission.EDIT_THINGS)
@answers({201: ThingOut})
def save_run(run_id: int, body: SaveAsIn) -> tuple[ThingOut, int]:
    """Save a run's request, secrets and all, as a new template."""
    return show_template(save_as_template(get_run(run_id), body.name, current_actor())), 201


@api.post("/runs/<int:run_id>/approve")
@requires(Permission.APPROVE_RUNS)
@answers({202: RunOut})
def approve(run_id: int) -> tuple[RunOut, int]:
    """Let a run that someone else launched, and that waits for approval, start."""
    return show_run(approve_run(get_run(run_id), current_actor())), 202


@api.post("/runs/<int:run_id>/reject")
@requires(Permission.APPROVE_RUNS)
@answers({202: RunOut})
def reject(run_id: int) -> tuple[RunOut, int]:
    """End a run that waits for approval."""
    return show_run(reject_run(get_run(run_id), current_actor())), 202

from pydantic import Field

from webapp.automation.templates.choices import ChoicesQuery, offered_choices
from webapp.automation.templates.from_run import save_as_template
from webapp.automation.templates.rights import require_launch
from webapp.automation.templates.show import SurveyOut, show_template
from webapp.automation.templates.store import templates
from webapp.core.named.api_routes import add_routes
from webapp.core.named.schema import ThingOut
from webapp.core.reading.fields import Line, Schema
from webapp.core.web.api_blueprint import Api, Out, answers
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.runs.find import get_run

api = Api("templates")
add_routes(api, templates, show_template, read=Permission.READ_TEMPLATES)


class ChoicesOut(Out):
    choices: list[str | int | float]


class SaveAsIn(Schema):
    name: Line = Field(description="The new template's name.")


@api.get("/templates/<name>/survey")
@requires(Permission.LAUNCH_TEMPLATES)
def survey(name: str) -> SurveyOut:
    """Say what a launch of a template may set. A token for that template can read this."""
    require_launch(name, current_actor())
    return SurveyOut.model_validate(templates.get(name).visible_to_reader)


@api.get("/templates/<name>/choices")
@requires(Permission.LAUNCH_TEMPLATES)
def choices(name: str, query: ChoicesQuery) -> ChoicesOut:
    """List what a question with `choices_from` may be answered with just now."""
    return ChoicesOut(choices=offered_choices(name, query, current_actor()))


@api.post("/runs/<int:run_id>/save-as-template")
@requires(Permission.EDIT_THINGS)
@answers({201: ThingOut})
def save_run(run_id: int, body: SaveAsIn) -> tuple[ThingOut, int]:
    """Save a run's request, secrets and all, as a new template."""
    return show_template(save_as_template(get_run(run_id), body.name, current_actor())), 201

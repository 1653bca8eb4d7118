from webapp.automation.pipelines.show import WholeStepOut, show_steps
from webapp.core.web.api_blueprint import Api
from webapp.core.web.paging import Page
from webapp.core.web.permissions import Permission, requires
from webapp.runs.find import get_run

api = Api("pipelines")


@api.get("/runs/<int:run_id>/steps", section="runs")
@requires(Permission.READ_RUNS)
def steps(run_id: int) -> Page[WholeStepOut]:
    """List a pipeline's steps that you may see, with their times, causes and outputs."""
    return Page(items=show_steps(get_run(run_id)), next=None)

from webapp.automation.schedules.show import FiringOut, list_firings, show_schedule
from webapp.automation.schedules.store import schedules, set_paused, switch_schedule
from webapp.core.named.api_routes import add_routes
from webapp.core.named.schema import ThingOut
from webapp.core.web.api_blueprint import Api
from webapp.core.web.paging import BeforeKey, Page, page_of
from webapp.core.web.permissions import Permission, current_actor, requires

api = Api("schedules")
add_routes(api, schedules, show_schedule)


@api.get("/schedules/<name>/firings")
@requires(Permission.EDIT_THINGS)
def firings(name: str, query: BeforeKey) -> Page[FiringOut]:
    """List what became of a schedule's latest times, newest first."""
    rows = list_firings(schedules.get(name), query.per_page + 1, query.before)
    return page_of(rows, query, lambda firing: firing.id, FiringOut.model_validate)


@api.post("/schedules/<name>/pause")
@requires(Permission.EDIT_THINGS)
def pause(name: str) -> ThingOut:
    """Keep a schedule from firing, also one that comes from a project's file."""
    return show_schedule(set_paused(name, True, current_actor()))


@api.post("/schedules/<name>/resume")
@requires(Permission.EDIT_THINGS)
def resume(name: str) -> ThingOut:
    """End that pause, or else turn the schedule on."""
    return show_schedule(switch_schedule(name, True, current_actor()))

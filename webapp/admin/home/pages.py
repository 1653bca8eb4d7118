from flask import Blueprint, render_template, request

from webapp.admin.home.activity import FAILURES, latest, outcomes_by_day, unended_counts
from webapp.admin.home.refusals import refused_schedules
from webapp.core.web.permissions import Permission, requires
from webapp.rundir.vocabulary import UNENDED, Status

pages = Blueprint("home", __name__)


@pages.get("/")
@requires(Permission.READ_RUNS)
def index() -> str:
    days = outcomes_by_day(request.cookies.get("playdeck_zone", "UTC"))
    counts = unended_counts()
    return render_template(
        "admin/home/index.html",
        days=days,
        counts=counts,
        unended={status: latest(status) for status in UNENDED if counts[status]},
        failures=latest(*FAILURES, since=days[0].since),
        successes=latest(Status.SUCCESSFUL),
        refused=refused_schedules(),
        has_runs=bool(latest()),
    )

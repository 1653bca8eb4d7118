from flask import Blueprint, render_template

from webapp.admin.home.activity import (
    FAILURES,
    dropped_requests,
    freezes,
    latest,
    outcomes_by_day,
    refused_configs,
    refused_schedules,
    unended_counts,
)
from webapp.automation.launch.approval_panel import awaiting
from webapp.automation.schedules.store import paused_schedules
from webapp.core.web.form_fields import readers_zone
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.rundir.vocabulary import UNENDED, Status
from webapp.runs.recap import totals_of

pages = Blueprint("home", __name__)


@pages.get("/")
@requires(Permission.READ_RUNS)
def index() -> str:
    days = outcomes_by_day(readers_zone())
    counts = unended_counts()
    successes = [
        each for each in latest(Status.SUCCESSFUL) if not (each.dropped_at or each.rechecks)
    ]
    found_changes = [each for each in successes if each.is_check and totals_of(each)["changed"]]
    return render_template(
        "admin/home/index.html",
        to_decide=awaiting(current_actor()),
        dropped=dropped_requests(current_actor()),
        freezes=freezes(),
        days=days,
        counts=counts,
        unended={status: latest(status) for status in UNENDED if counts[status]},
        failures=latest(*FAILURES, since=days[0].since),
        found_changes=found_changes,
        successes=[each for each in successes if each not in found_changes],
        refused=refused_schedules(),
        paused=paused_schedules(),
        bad_configs=refused_configs(current_actor()),
        has_runs=bool(latest()),
    )

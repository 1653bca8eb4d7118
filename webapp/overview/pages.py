from typing import cast

from flask import Blueprint, Flask, render_template, request
from flask.sansio.blueprints import BlueprintSetupState

from webapp.overview.activity import FAILURES, latest, outcomes_by_day, unended_counts
from webapp.overview.assets import init_assets
from webapp.overview.frame import init_frame
from webapp.rundir.vocabulary import UNENDED, Status
from webapp.web.permissions import Permission, requires

pages = Blueprint("overview", __name__)


@pages.record_once
def _init_every_page(state: BlueprintSetupState) -> None:
    app = cast(Flask, state.app)
    init_frame(app)
    init_assets(app)


@pages.get("/")
@requires(Permission.READ_RUNS)
def home() -> str:
    days = outcomes_by_day(request.cookies.get("playdeck_zone", "UTC"))
    counts = unended_counts()
    return render_template(
        "overview/home.html",
        days=days,
        counts=counts,
        unended={status: latest(status) for status in UNENDED if counts[status]},
        failures=latest(*FAILURES, since=days[0].since),
        successes=latest(Status.SUCCESSFUL),
        has_runs=bool(latest()),
    )

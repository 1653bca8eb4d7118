from flask import Blueprint, Flask, render_template

from webapp.overview.frame import init_frame
from webapp.web.permissions import Permission, requires

pages = Blueprint("overview", __name__)
pages.record_once(lambda state: init_frame(state.app) if isinstance(state.app, Flask) else None)


@pages.get("/")
@requires(Permission.READ_RUNS)
def home() -> str:
    return render_template("overview/home.html")

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.automation.launch.launch_summary import inventory_choices
from webapp.automation.schedules.cron import in_words, timezones
from webapp.automation.schedules.schema import ScheduleIn, timezone_of
from webapp.automation.schedules.show import list_firings, next_times
from webapp.automation.schedules.store import schedules, switch_schedule
from webapp.automation.templates.answer_form import (
    AskedQuestion,
    answer_fields,
    questions_of,
    read_answers,
)
from webapp.automation.templates.launch_fields import LaunchFields, map_answers
from webapp.automation.templates.models import Template
from webapp.automation.templates.store import templates
from webapp.core.named.page_routes import add_pages
from webapp.core.problems import Invalid, NotFound
from webapp.core.reading import secrets
from webapp.core.reading.fields import validate
from webapp.core.web.form_fields import Fields, Values, readers_zone
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Permission, current_actor, requires, route_allows

_FIELDS = Fields(
    ScheduleIn,
    ["template", "cron", "rrule", "timezone", "enabled", "run_name", *LaunchFields.model_fields],
)

pages = Blueprint("schedules", __name__)


def _template_named(name: str) -> Template | None:
    found = templates.find(name)
    return found if found and route_allows(found.environments) else None


def _survey_of(template: str) -> list[AskedQuestion]:
    found = _template_named(template)
    return questions_of(found.masked, with_defaults=False) if found else []


def _coming_times(form: Form) -> tuple[str | None, list[str]]:
    """What is wrong with the form's times, or else the next ones as the zone's clocks show them."""
    try:
        when = validate(ScheduleIn, _when(form) | {"template": "any"}).as_given()
    except Invalid as problem:
        return problem.errors[0].message, []
    zone = ZoneInfo(timezone_of(when))
    return None, [f"{time.astimezone(zone):%a %d %b %Y, %H:%M %Z}" for time in next_times(when)]


@pages.context_processor
def _helpers() -> dict[str, Any]:
    return {
        "survey_of": _survey_of,
        "template_named": _template_named,
        "inventory_choices": inventory_choices,
        "coming_times": _coming_times,
        "in_words": in_words,
        "timezone_of": timezone_of,
        "list_firings": list_firings,
    }


def _when(form: Form) -> Values:
    return _FIELDS.read(form, only=["timezone", "rrule" if form.text("by") == "rrule" else "cron"])


class _EditForm:
    def fill(self, body: Mapping[str, Any]) -> Values:
        shown = secrets.hide(map_answers, dict(body))
        answers = answer_fields(_survey_of(shown["template"]), shown.get("extra_vars", {}))
        return _FIELDS.fill(shown) | answers | {"by": "rrule" if "rrule" in shown else "cron"}

    def read(self, form: Form) -> Values:
        template = _template_named(form.text("template"))
        ask = template.masked.get("ask", []) if template else []
        asked = ["run_name" if each == "name" else each for each in ask]
        answers = read_answers(form, _survey_of(form.text("template")), "extra_vars" in ask)
        own = _FIELDS.read(form, only=["template", "enabled", *asked])
        return own | _when(form) | {"extra_vars": answers or None}


add_pages(
    pages,
    schedules,
    _EditForm(),
    lambda: {"templates": templates.names(), "timezones": timezones()},
    new=lambda: {"by": "cron", "cron": "0 3 * * *", "timezone": readers_zone(), "enabled": True},
)


@pages.get("/schedules/times")
@requires(Permission.EDIT_THINGS)
def times() -> str:
    return render_template("automation/schedules/_times.html", form=Form(request.args.to_dict()))


@pages.get("/schedules/survey")
@requires(Permission.EDIT_THINGS)
def survey() -> str:
    name = request.args.get("template", "")
    schedule = schedules.find(request.args.get("schedule", ""))
    is_its_own = schedule and schedule.masked["template"] == name
    form = Form(
        _EditForm().fill(schedule.masked) if schedule and is_its_own else {"template": name}
    )
    return render_template("automation/schedules/_answers.html", form=form)


@pages.post("/schedules/<name>/switch")
@requires(Permission.EDIT_THINGS)
def switch(name: str) -> ResponseReturnValue:
    enabled = Form().checked("enabled")
    try:
        switch_schedule(name, enabled, current_actor())
    except (Invalid, NotFound) as problem:
        flash(problem.detail, "error")
    else:
        flash(f"The schedule {name} is {'on' if enabled else 'paused'}.")
    return redirect(url_for(".index"), 303)

from typing import Any
from zoneinfo import ZoneInfo

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.automation.launch.outlook import inventory_choices
from webapp.automation.schedules.cron import check_cron, check_timezone, in_words, timezones
from webapp.automation.schedules.models import Schedule
from webapp.automation.schedules.pausing import set_paused
from webapp.automation.schedules.schema import DEFAULT_TIMEZONE, ScheduleIn, launch_fields
from webapp.automation.schedules.show import list_firings, next_times
from webapp.automation.schedules.store import schedules
from webapp.automation.templates.answer_form import (
    AskedQuestion,
    answer_fields,
    questions_of,
    read_answers,
)
from webapp.automation.templates.asked_fields import asked_fields, read_asked
from webapp.automation.templates.launch_fields import map_answers
from webapp.automation.templates.models import Template
from webapp.automation.templates.store import templates
from webapp.core.named.page_routes import add_pages
from webapp.core.problems import Invalid, NotFound
from webapp.core.reading import secrets
from webapp.core.reading.fields import validate
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Permission, current_actor, requires, route_allows

_ANSWERS = ("given_answers", "given_fields", "extra_vars.", "empty-extra_vars.")

pages = Blueprint("schedules", __name__)


def _template_named(name: str) -> Template | None:
    found = templates.find(name)
    return found if found and route_allows(found.environments) else None


def _survey_of(template: str) -> list[AskedQuestion]:
    found = _template_named(template)
    return questions_of(found.shown, with_defaults=False) if found else []


def _fault_in(cron: str, timezone: str) -> str | None:
    try:
        check_cron(cron)
        check_timezone(timezone)
    except ValueError as error:
        return str(error)
    return None


def _coming_times(cron: str, timezone: str) -> list[str]:
    """As the zone's own clocks show them."""
    times = next_times(cron, timezone)
    return [f"{time.astimezone(ZoneInfo(timezone)):%a %d %b %Y, %H:%M %Z}" for time in times]


@pages.context_processor
def _helpers() -> dict[str, Any]:
    return {
        "survey_of": _survey_of,
        "template_named": _template_named,
        "inventory_choices": inventory_choices,
        "fault_in": _fault_in,
        "coming_times": _coming_times,
        "in_words": in_words,
        "list_firings": list_firings,
    }


def _to_body(form: Form) -> dict[str, Any]:
    if not form.is_untouched("template"):
        # The saved answers were not shown beside another template's questions.
        form.initial = {k: v for k, v in form.initial.items() if not k.startswith(_ANSWERS)}
    template = _template_named(form.text("template"))
    return form.filled("template", "cron", "timezone") | {
        **read_asked(form, template.shown.get("ask", []) if template else []),
        "extra_vars": read_answers(form, _survey_of(form.text("template"))),
        "enabled": form.checked("enabled"),
    }


def _to_fields(schedule: Schedule) -> dict[str, Any]:
    shown = secrets.hide(map_answers, schedule.shown)
    answers = answer_fields(_survey_of(shown["template"]), shown.get("extra_vars", {}))
    return shown | answers | asked_fields(launch_fields(shown))


add_pages(
    pages,
    schedules,
    _to_body,
    _to_fields,
    lambda: {"templates": templates.names(), "timezones": timezones()},
    defaults={"cron": "0 3 * * *", "timezone": DEFAULT_TIMEZONE, "enabled": True},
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
    is_its_own = schedule and schedule.shown["template"] == name
    form = Form(_to_fields(schedule) if schedule and is_its_own else {"template": name})
    return render_template("automation/schedules/_answers.html", form=form)


@pages.post("/schedules/<name>/switch")
@requires(Permission.EDIT_THINGS)
def switch(name: str) -> ResponseReturnValue:
    enabled = Form().checked("enabled")

    def switched(saved: dict[str, Any]) -> ScheduleIn:
        return validate(ScheduleIn, saved | {"enabled": enabled})

    try:
        schedule = schedules.get(name)
        if schedule.managed_by or schedule.paused_by:
            set_paused(name, not enabled, current_actor())
        else:
            schedules.change(name, switched, current_actor())
    except (Invalid, NotFound) as problem:
        flash(problem.detail, "error")
    else:
        flash(f"The schedule {name} is {'on' if enabled else 'paused'}.")
    return redirect(url_for(".index"), 303)

"""Importing an export: each kind after those that it uses."""

import re
from collections import defaultdict
from collections.abc import Callable

from playdeck.importing.awx.access import carry_access
from playdeck.importing.awx.credentials import Credentials
from playdeck.importing.awx.export import (
    Export,
    in_words,
    key_of,
    name_of,
    needed,
    organization_of,
    related,
)
from playdeck.importing.awx.inventories import carry_inventory
from playdeck.importing.awx.job_templates import carry_job_template, launch_fields
from playdeck.importing.awx.workflows import carry_workflow
from playdeck.importing.outcome import Body, LeftOut, Outcome, Topic, one_line
from playdeck.importing.shared import PAUSED, answers_for, git_project, unanswered

_OCCASIONS = {
    "success": ["successful"],
    "error": ["failed", "error", "timeout", "canceled"],
    "approvals": ["waiting"],
}
_NO_PLACE = {
    "execution_environments": "A project's requirements take its place.",
    "applications": "Give each program a token.",
    "organizations": "Names are shared by the whole server. Environments keep teams apart.",
}
_AWX_VARIABLES = (
    "Of the awx_* variables, a template sets only those in its `run.extra_vars`. "
    "Add any other that a playbook reads, and any tower_* one."
)


def import_awx(export: Export, outcome: Outcome) -> None:
    credentials = Credentials(export, outcome)
    for each in export.all("credentials"):
        credentials.carry(each)
    carriers: dict[str, Callable[[Body], None]] = {
        "projects": lambda each: _carry_project(each, credentials, outcome),
        "inventory": lambda each: carry_inventory(each, export, credentials, outcome),
        "job_templates": lambda each: carry_job_template(each, credentials, outcome),
        "workflow_job_templates": lambda each: carry_workflow(each, export, outcome),
        "schedules": lambda each: _carry_schedule(each, outcome),
    }
    for kind, carry in carriers.items():
        for each in export.all(kind):
            with outcome.carrying(in_words(each)):
                carry(each)
    _carry_notifications(export, outcome)
    carry_access(export, outcome)
    for kind, text in _NO_PLACE.items():
        for each in export.all(kind):
            outcome.note(Topic.LEFT_OUT, in_words(each), text)
    types = {key_of(each["credential_type"]) for each in export.all("credentials")}
    for each in export.all("credential_types"):
        if key_of(each) not in types:
            outcome.note(
                Topic.LEFT_OUT, in_words(each), "No credential in these files has this type."
            )
    for each in export.all("inventory_sources"):
        if not outcome.saved("inventories", key_of(each["inventory"])):
            outcome.note(
                Topic.LEFT_OUT, in_words(each), "Its inventory is left out or not in these files."
            )
    if outcome.things["templates"]:
        outcome.note(Topic.DIFFERENT, "", _AWX_VARIABLES)


def _carry_project(project: Body, credentials: Credentials, outcome: Outcome) -> None:
    if project.get("scm_type") != "git":
        raise LeftOut("It is not in git. Put it there, and export again.")
    name, credential = (
        name_of("projects", project, outcome),
        credentials.carry(project.get("credential")),
    )
    body = git_project(name, project["scm_url"], project.get("scm_branch"), credential, outcome)
    for field in (
        "scm_refspec",
        "default_environment",
        "custom_virtualenv",
        "signature_validation_credential",
    ):
        if project.get(field):
            outcome.note(Topic.LEFT_OUT, in_words(project), f"Its {field}, which has no form here.")
    if not project.get("scm_update_on_launch"):
        outcome.note(
            Topic.DIFFERENT,
            in_words(project),
            "Each run takes its newest commit. To stay on one, set `ref`.",
        )
    outcome.add("projects", name, body)


def _carry_schedule(schedule: Body, outcome: Outcome) -> None:
    about, target = in_words(schedule), schedule["natural_key"]["unified_job_template"]
    if target["type"] not in ("job_template", "workflow_job_template"):
        raise LeftOut(
            "It only updated a project or an inventory, or cleaned up. That needs no schedule here."
        )
    template = outcome.things["templates"][launched := needed("templates", target, outcome)]
    name = outcome.name_for("schedules", key_of(schedule), schedule["name"], target["name"])
    fields = launch_fields(schedule, template, about, outcome)
    answers = answers_for(
        template, schedule.get("extra_data") or {}, f"schedules.{name}", about, outcome
    )
    asked = {each["name"] for each in template.get("survey", [])}
    if "extra_vars" not in template.get("ask", []) and (unasked := sorted(answers.keys() - asked)):
        raise LeftOut(
            f"It sets {unasked[0]}, which its template does not ask for. Mend that, and "
            "export again."
        )
    lacking = unanswered(template, set(answers))
    if "run" in template and "inventory" not in fields | template["run"]:
        lacking.append("the inventory")
    if lacking:
        raise LeftOut(f"It has no answer for {lacking[0]}. Give it one, and export again.")
    if re.match(r"DTSTART[^:]*:1", schedule["rrule"]):
        raise LeftOut("It starts before the year 2000. Give it a later start, and export again.")
    outcome.note(
        Topic.DIFFERENT,
        about,
        PAUSED if schedule.get("enabled", True) else "It was off, and stays so.",
    )
    body = {
        "template": launched,
        "rrule": one_line(schedule["rrule"]),
        **fields,
        "extra_vars": answers,
    }
    outcome.add("schedules", name, body | {"enabled": False})


def _carry_notifications(export: Export, outcome: Outcome) -> None:
    """One of AWX's becomes one here for each set of occasions on which it was sent."""
    known = {key_of(each): each for each in export.all("notification_templates")}
    events: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    organizations = {each["name"]: each for each in export.all("organizations")}
    for thing in (*export.all("job_templates"), *export.all("workflow_job_templates")):
        if not (template := outcome.saved("templates", key_of(thing))):
            continue
        for owner in (thing, organizations.get(organization_of(thing), {})):
            for event in (*_OCCASIONS, "started"):
                for each in related(owner, f"notification_templates_{event}"):
                    known.setdefault(key_of(each), each)
                    if event == "started":
                        outcome.note(
                            Topic.LEFT_OUT, in_words(each), "Its message when a run starts."
                        )
                    else:
                        events[key_of(each)][template].add(event)
    for thing in (*export.all("projects"), *export.all("inventory_sources")):
        if any(
            related(thing, f"notification_templates_{each}") for each in (*_OCCASIONS, "started")
        ):
            outcome.note(
                Topic.LEFT_OUT, in_words(thing), "Its notifications. A failed fetch fails the run."
            )
    for key, notification in sorted(known.items()):
        templates = defaultdict(list)
        for template, found in sorted(events[key].items()):
            templates[tuple(each for each in _OCCASIONS if each in found)].append(template)
        if not templates:
            outcome.note(
                Topic.LEFT_OUT,
                in_words(notification),
                "No imported template sends it at a run's end.",
            )
        for chosen, names in templates.items():
            name = outcome.name_for(
                "notifications", (key, chosen), notification["name"], "-".join(chosen)
            )
            on = [occasion for event in chosen for occasion in _OCCASIONS[event]]
            outcome.add(
                "notifications",
                name,
                {"url": _url_of(notification, name, outcome), "on": on, "templates": names},
            )


def _url_of(notification: Body, name: str, outcome: Outcome) -> str:
    """Even a webhook's is a secret here, and AWX exports no token."""
    kind, settings = (
        notification.get("notification_type"),
        notification.get("notification_configuration") or {},
    )
    text = "Its message has playdeck's own words and fields. A webhook sends no custom headers."
    outcome.note(Topic.DIFFERENT, in_words(notification), text)
    if kind == "webhook":
        return outcome.secret(
            f"notifications.{name}.url", "The webhook's address, as AWX shows it."
        )
    receivers = [
        one_line(each)
        for field in ("channels", "recipients", "targets")
        for each in settings.get(field) or []
    ]
    to = f", to {', '.join(receivers)}" if receivers else ""
    what = (
        f"An Apprise URL for {one_line(kind) or 'its service'}{to}. The server needs the `notify` "
        "extra."
    )
    return outcome.secret(f"notifications.{name}.url", what)

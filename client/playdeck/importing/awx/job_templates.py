"""AWX's job templates, and what a workflow's node or a schedule may set of one."""

import re
from typing import Any

from playdeck.formats.typed_text import from_text
from playdeck.importing.awx.credentials import Credentials
from playdeck.importing.awx.export import ENCRYPTED, in_words, name_of, needed, related
from playdeck.importing.outcome import (
    Body,
    LeftOut,
    Outcome,
    Topic,
    as_text,
    comma_separated,
    one_line,
    without_blanks,
)
from playdeck.importing.shared import checked_survey, playbook_in_project, variables_in

_ASKS = {
    "inventory": "inventory",
    "limit": "limit",
    "scm_branch": "ref",
    "tags": "tags",
    "skip_tags": "skip_tags",
    "job_type": "check",
    "diff_mode": "diff",
    "verbosity": "verbosity",
    "variables": "extra_vars",
}
_TYPES = {
    "password": "secret",
    "float": "number",
    "multiplechoice": "choice",
    "multiselect": "choices",
}
_NOT_CARRIED = {
    "execution_environment": (
        "Its execution environment. List what it needs in the project's requirements."
    ),
    "custom_virtualenv": (
        "Its virtualenv. List what it needs in the project's `python_requirements`."
    ),
    "host_config_key": (
        "Its provisioning callback. Let the host call POST /runs with a token and a `limit`."
    ),
    "webhook_service": (
        "Its webhook. Give the template a `webhook`, and the git server its address."
    ),
    "use_fact_cache": "Its fact cache. Set `fact_caching = jsonfile` in the project's ansible.cfg.",
}
_MOST_CHOSEN = 100
_YEAR = 365 * 24 * 3600


def carry_job_template(job: Body, credentials: Credentials, outcome: Outcome) -> None:
    about, name = in_words(job), name_of("templates", job, outcome)
    if not job.get("project"):
        raise LeftOut("It has no project.")
    ask = asked_by(job, outcome)
    fields = run_fields(job, outcome)
    inventories = sorted(outcome.things["inventories"]) if "inventory" in ask else []
    if not (inventories or "inventory" in fields):
        raise LeftOut("It has no inventory, or none is in these files.")
    if inventories:
        inventories = sorted(inventories, key=lambda each: each != fields.get("inventory"))
        inventories = sorted(inventories[:_MOST_CHOSEN])
        text = "A launch may choose any of its `inventories`. Remove those that it should not."
        outcome.note(Topic.ACCESS, about, text)
    if "limit" in ask and "limit" in fields:
        text = "A launch's limit narrows the template's own, and does not replace it."
        outcome.note(Topic.DIFFERENT, about, text)
    used = list(filter(None, map(credentials.carry, related(job, "credentials"))))
    variables = variables_in(job.get("extra_vars"), "extra variables")
    for each in used:
        variables |= credentials.variables.get(each, {})
    run = {
        "project": needed("projects", job["project"], outcome),
        "playbook": playbook_in_project(job["playbook"]),
        **{field: value for field, value in fields.items() if value},
        "credential": used[0] if len(used) == 1 else used,
        "become": job.get("become_enabled") or None,
        **{each: job.get(each) or None for each in ("forks", "timeout", "force_handlers")},
        "start_at_task": one_line(job.get("start_at_task")),
        "extra_vars": variables | _awx_variables(job, ask),
    }
    if not 0 <= (run["timeout"] or 0) <= _YEAR:  # Both are ways to say none.
        del run["timeout"]
    if (job.get("job_slice_count") or 1) > 1:
        outcome.note(
            Topic.DIFFERENT,
            about,
            "It is one run, not several slices. Raise `forks` if it is slow.",
        )
    body = {"run": without_blanks(run), "ask": ask, "inventories": inventories}
    outcome.add("templates", name, described(job, name, body, outcome))


def described(thing: Body, name: str, body: Body, outcome: Outcome) -> Body:
    """`body`, with what a job template and a workflow have in common."""
    about, title = in_words(thing), one_line(thing["name"])
    for field, text in _NOT_CARRIED.items():
        if thing.get(field):
            outcome.note(Topic.LEFT_OUT, about, text)
    if related(thing, "labels"):
        outcome.note(Topic.LEFT_OUT, about, "Its labels. Put what matters in its `description`.")
    if not thing.get("allow_simultaneous"):
        outcome.note(
            Topic.DIFFERENT, "", "A template's runs wait for each other only if they share a host."
        )
    return {
        "title": title if title != name else None,
        "description": one_line(thing.get("description")),
        "survey": survey_of(thing, name, outcome),
        **body,
        "independent": thing.get("allow_simultaneous") or None,
    }


def asked_by(thing: Body, outcome: Outcome) -> list[str]:
    asked = [
        found[1] for k, v in thing.items() if v and (found := re.fullmatch("ask_(.+)_on_launch", k))
    ]
    for each in sorted(set(asked) - _ASKS.keys()):
        text = (
            f"A launch cannot choose its {each.replace('_', ' ')}. Make a copy of it for each "
            "choice."
        )
        outcome.note(Topic.DIFFERENT, in_words(thing), text)
    return [ours for theirs, ours in _ASKS.items() if theirs in asked]


def run_fields(thing: Body, outcome: Outcome) -> Body:
    """Those that a launch could set too. Of a node or a schedule, only those that it sets."""
    limit = ",".join(comma_separated(thing.get("limit")))
    if re.search(r"(^|[\s,:])@|\{[{%]", limit):
        raise LeftOut("Its limit is a file or a template. Name the hosts, and export again.")
    fields = {
        "inventory": thing.get("inventory") and needed("inventories", thing["inventory"], outcome),
        "ref": one_line(thing.get("scm_branch")),
        "limit": limit,
        "tags": comma_separated(thing.get("job_tags")),
        "skip_tags": comma_separated(thing.get("skip_tags")),
        "check": thing["job_type"] == "check" if thing.get("job_type") else None,
        "diff": thing.get("diff_mode"),
        "verbosity": thing.get("verbosity"),
    }
    return without_blanks(fields)


def launch_fields(launcher: Body, template: Body, about: str, outcome: Outcome) -> Body:
    """What a node or a schedule sets. As in AWX, that is only what its template asks for."""
    for field in ("forks", "timeout", "job_slice_count", "execution_environment", "credentials"):
        if launcher.get(field) or related(launcher, field):
            text = (
                f"Its own {field.replace('_', ' ')}, so the template's count. Use a copy of the "
                "template."
            )
            outcome.note(Topic.LEFT_OUT, about, text)
    own = {k: v for k, v in run_fields(launcher, outcome).items() if k in template.get("ask", [])}
    if "limit" in own and template.get("run", {}).get("limit", own["limit"]) != own["limit"]:
        text = (
            "It reaches only hosts that are in its template's `limit` too. If it needs others, "
            "remove that limit."
        )
        outcome.note(Topic.DIFFERENT, about, text)
    return own


def survey_of(thing: Body, name: str, outcome: Outcome) -> list[Body]:
    spec = (related(thing, "survey_spec") or {}).get("spec") or []
    if spec and not thing.get("survey_enabled"):
        outcome.note(Topic.LEFT_OUT, in_words(thing), "Its survey, which is turned off.")
        return []
    return checked_survey(
        [_question(each, name, outcome) for each in spec], in_words(thing), outcome
    )


def _question(given: Body, template: str, outcome: Outcome) -> Body:
    kind, name = _TYPES.get(given["type"], given["type"]), given["variable"]
    question = {
        "name": name,
        "type": kind,
        "label": one_line(given.get("question_name")),
        "help": one_line(given.get("question_description")),
        "required": given.get("required") or None,
        "default": given.get("default"),
    }
    if question["default"] == ENCRYPTED:
        path = f"templates.{template}.survey.{name}.default"
        question["default"] = outcome.secret(path, "AWX does not export it.")
    if kind not in ("choice", "choices"):
        typed = {each: from_text(str(given.get(each)), "number", []) for each in ("min", "max")}
        bounds = {each: value for each, value in typed.items() if type(value) in (int, float)}
        is_text = kind not in ("integer", "number")
        return question | {k: v for k, v in bounds.items() if v or not (is_text and k == "min")}
    choices = given.get("choices") or []
    listed: list[Any] = choices.split("\n") if isinstance(choices, str) else choices
    named = (each if type(each) in (int, float) else _as_choice(each) for each in listed)
    return question | {"choices": list(dict.fromkeys(each for each in named if each != ""))}


def _as_choice(given: Any) -> str:
    return text if (text := str(given or "").strip()).isprintable() else one_line(text)


def _awx_variables(job: Body, ask: list[str]) -> Body:
    own = {
        "awx_job_id": "{{ playdeck_run_id }}",
        "awx_user_name": "{{ playdeck_user }}",
        "awx_project_revision": "{{ playdeck_commit }}",
        "awx_job_template_name": as_text(job["name"]),
    }
    return (
        own
        if "inventory" in ask
        else own | {"awx_inventory_name": as_text(job["inventory"]["name"])}
    )

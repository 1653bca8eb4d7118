"""Making a new template of a past run, or of another template."""

import re
from typing import Any

import sqlalchemy as sa

from playdeck.formats.vaulted import is_marked
from webapp.automation.templates.models import Template, TemplateLaunch
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.store import templates
from webapp.common.ansible_names import PASSWORD_VARIABLES
from webapp.common.masking import MASK
from webapp.core.problems import Conflict, Invalid
from webapp.core.reading import secrets
from webapp.core.reading.fields import validate
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.enqueue import stored_request
from webapp.runs.models import Kind, Run, RunHost
from webapp.runs.request import exactly, map_request
from webapp.runs.stray_masks import FREE_TEXT

_TEMPLATE_SYNTAX = re.compile(r"\{[{%#]|^#jinja2:")


def save_as_template(run: Run, name: str, by: Actor) -> Template:
    if run.kind is Kind.PIPELINE:
        raise Conflict(f"Run {run.id} is a pipeline. Copy its template, {run.template}.")
    if run.kind is Kind.APPROVAL:
        raise Conflict(f"Run {run.id} only waited for approval, so it has nothing to save.")
    request = dict(stored_request(run))
    if "tree" in request:
        raise Conflict(
            f"Run {run.id} ran a working tree, which a template cannot keep. "
            "Push the files, run them from their project, and save that run."
        )
    request.pop("not_before", None)
    launched = db.session.get(TemplateLaunch, run.id)
    body = _of_launch(run, request, launched.template) if launched else _of_request(run, request)
    taken = Conflict(f"There is a template named {name} already. Choose another name.")
    return templates.create(name, validate(TemplateIn, body), by, taken).thing


def _of_request(run: Run, request: dict[str, Any]) -> dict[str, Any]:
    shown = secrets.hide(map_request, request)
    for field in FREE_TEXT:
        if shown.get(field) != run.request.get(field):
            raise Conflict(
                f"Run {run.id} has a secret's value in its `{field}`, which a template would show "
                "to every operator. Run it with a variable there, such as {{ token }}, and save "
                "that run."
            )
    variables = request.pop("extra_vars", {})
    if passwords := {k: v for k, v in variables.items() if k in PASSWORD_VARIABLES}:
        request["secret_vars"] = request.get("secret_vars", {}) | passwords
    if others := {k: v for k, v in variables.items() if k not in passwords}:
        request["extra_vars"] = _escaped(others)
    return {"run": request}


def _of_launch(run: Run, asked: dict[str, Any], template: dict[str, Any]) -> dict[str, Any]:
    """The answers become defaults, and so stay data. The rules come along."""
    del asked["template"]
    answers = {k: v for k, v in asked.pop("extra_vars", {}).items() if v not in (None, MASK)}
    if "limit" in asked and "limit" in template["run"]:
        # No pattern says "those of A that are in B", so name the hosts.
        hosts = db.session.scalars(sa.select(RunHost.host).filter_by(run_id=run.id))
        asked["limit"] = [exactly(host) for host in hosts] or template["run"]["limit"]
    # An answer that was given as a secret stays one, though its question has changed since.
    as_secrets = {name: {"type": "secret"} for name in run.request.get("secret_vars", {})}
    survey = [
        each | {"default": answers[each["name"]]} | as_secrets.get(each["name"], {})
        if each["name"] in answers
        else each
        for each in template.get("survey", [])
    ]
    free = answers.keys() - {each["name"] for each in survey}
    survey += [
        {"name": name, "type": "data", "default": answers[name]} | as_secrets.get(name, {})
        for name in sorted(free)
    ]
    body: dict[str, Any] = template | {"run": template["run"] | asked, "survey": survey}
    body.pop("title", None)
    if "inventories" in body:  # The others may be in environments that the reader cannot see.
        body["inventories"] = [body["run"]["inventory"]]
    return body


def _escaped(value: Any) -> Any:
    """A run's variables were data and a template's are templated, so `{{` must be escaped."""
    if isinstance(value, dict) and not is_marked(value):
        return {k: v if k in PASSWORD_VARIABLES else _escaped(v) for k, v in value.items()}
    if isinstance(value, list):
        return [_escaped(each) for each in value]
    if isinstance(value, str) and _TEMPLATE_SYNTAX.search(value):
        return re.sub(r"\{|^#", r"{{ '\g<0>' }}", value)
    return value


def copy_template(name: str, new_name: str, by: Actor) -> Template:
    """With its secrets, but not its webhook, whose secret is for one address."""
    for environment in templates.get(name).environments:
        by.require(Permission.EDIT_THINGS, environment)
    body = templates.body_of(name, "").as_given() | {"webhook": None}
    taken = Invalid("name", "Another template has this name. Choose a new one.")
    return templates.create(new_name, validate(TemplateIn, body), by, taken).thing

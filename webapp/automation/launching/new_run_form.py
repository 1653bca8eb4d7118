"""Between the form for a new run and a run request."""

import json
import shlex
from typing import Any

from flask import request

from webapp.common.masking import MASK
from webapp.core.problems import Invalid
from webapp.core.reading import secrets
from webapp.core.reading.fields import words
from webapp.core.settings import settings
from webapp.core.storage.database import LARGEST_INTEGER
from webapp.core.web.api_blueprint import PREFIX
from webapp.core.web.bodies import from_pairs
from webapp.core.web.forms import Form, as_yaml
from webapp.resources.credentials.store import credentials
from webapp.resources.inventories.store import inventories
from webapp.resources.projects.folders import DEFAULT, project_names
from webapp.runs.find import get_run
from webapp.runs.request import RunRequest, map_request
from webapp.runs.stray_masks import refuse_masked_text

TYPED_HERE, IN_PROJECT = ":text", ":project"
"""The choices of inventory that no saved one can be named."""

_ADHOC = ("hosts", "gather_facts", "serial", "max_fail_percentage")
_FIELDS_OF = {
    "module": ("module", "args", "literal_args", "async", "poll", *_ADHOC),
    "tasks": _ADHOC,
    "playbook": ("playbook",),
    "plays": (),
}
_COMMON = (
    *("name", "credential", "limit", "tags", "skip_tags", "start_at_task", "check", "diff"),
    *("become", "become_user", "forks", "verbosity", "timeout", "exclusive", "strategy", "queue"),
    *("project", "ref", "force_handlers", "flush_cache"),
)
_VARIABLES = ("extra_vars", "secret_vars")


def choices() -> dict[str, Any]:
    saved = {name: name for name in inventories.names()}
    return {
        "inventories": saved
        | {IN_PROJECT: "Files in the project…", TYPED_HERE: "Paste or upload one…"},
        "credentials": credentials.names(),
        "projects": project_names(),
    }


def first_fields() -> dict[str, Any]:
    """The form's values: those of the run that `from` names, or of the query string."""
    fields = {"what": "module", "module": "ping"}
    if earlier := request.args.get("from", type=int):
        return fields | _to_fields(get_run(max(0, min(earlier, LARGEST_INTEGER))).request)
    fields["hosts"] = "all" if "inventory" in request.args else "localhost"
    if "playbook" in request.args:
        fields |= {"what": "playbook", "project": DEFAULT}
    return fields | request.args.to_dict()


def to_request(form: Form) -> RunRequest:
    what = form.text("what")
    if what not in _FIELDS_OF:
        raise Invalid("what", "Choose what to run.")
    given = form.filled(*_FIELDS_OF[what], *_COMMON) | _inventory(form)
    given |= _paths(form, "vars_files")
    if (text := form.upload("vars_file") or form.text("vars_text")).strip():
        given["vars_text"] = text
    if what in ("tasks", "plays"):
        given[what] = form.upload(f"{what}_file") or form.text(what)
    if not given.get(what, "").strip():
        raise Invalid(what, "Say what to run.")
    for name in _VARIABLES:
        if (variables := form.data(name)) is not None:
            if not isinstance(variables, dict):
                raise Invalid(name, "Give each variable on its own line, as `name: value`.")
            given[name] = json.dumps(variables)
    wanted = from_pairs(RunRequest, given.items())
    refuse_masked_text(wanted.as_given())
    return wanted


def to_launch(form: Form) -> RunRequest:
    """Like `to_request`, but every secret variable must have been typed."""
    wanted = to_request(form)
    variables = wanted.as_given().get("secret_vars", {})
    if hidden := [name for name, value in variables.items() if value == MASK]:
        message = f"Type the value of {', '.join(hidden)} in place of {MASK}, or remove the line."
        raise Invalid("secret_vars", message)
    return wanted


def to_preview(form: Form) -> RunRequest:
    """A request for the same hosts, which works while the tasks are still being typed."""
    if form.text("what") not in ("module", "tasks"):
        return to_launch(form)
    given = form.filled("hosts", "limit", "credential", "queue", "project", "ref") | _inventory(
        form
    )
    return from_pairs(RunRequest, (given | {"module": "ping"}).items())


def as_curl(run_request: RunRequest) -> str:
    body = secrets.hide(map_request, run_request.as_given())
    root = settings().public_url if settings().url else request.url_root.rstrip("/")
    return " \\\n  ".join(
        [
            f"curl {shlex.quote(f'{root}{PREFIX}/runs?follow=log')}",
            '-H "Authorization: Bearer $PLAYDECK_TOKEN"',
            "-H 'Content-Type: application/json'",
            f"-d {shlex.quote(json.dumps(body, ensure_ascii=False))}",
        ]
    )


def _paths(form: Form, name: str) -> dict[str, str]:
    return {field: json.dumps(paths) for field, paths in form.lines(name).items()}


def _inventory(form: Form) -> dict[str, Any]:
    if form.text("inventory") == IN_PROJECT and not form.filled("inventory_paths"):
        raise Invalid("inventory_paths", "Choose one of the project's inventories, or type a path.")
    return _own_inventory(form) | _paths(form, "inventory_paths")


def _own_inventory(form: Form) -> dict[str, Any]:
    if form.text("inventory") == IN_PROJECT:
        return {}
    if form.text("inventory") != TYPED_HERE:
        return form.filled("inventory")
    text = form.upload("inventory_file") or form.text("inventory_text")
    if not text.strip():
        raise Invalid("inventory_text", "Paste an inventory, or choose a file.")
    return {"inventory_text": text}


def _to_fields(past: dict[str, Any]) -> dict[str, Any]:
    fields = dict(past, what=next((name for name in _FIELDS_OF if name in past), "module"))
    for name, value in past.items():
        if name in ("tasks", "plays", "extra_vars") and not isinstance(value, str):
            fields[name] = as_yaml(value)
        elif name in ("hosts", "limit", "tags", "skip_tags"):
            fields[name] = ",".join(words(value))
        elif name in ("inventory_paths", "vars_files"):
            fields[name] = "\n".join(words(value))
        elif isinstance(value, dict | list):
            fields[name] = json.dumps(value, indent=2 if name == "inventory" else None)
    if "inventory_text" in past or isinstance(past.get("inventory"), dict | list):
        text = past.get("inventory_text") or fields["inventory"]
        fields |= {"inventory": TYPED_HERE, "inventory_text": text}
    elif "inventory_paths" in past:
        fields.setdefault("inventory", IN_PROJECT)
    if "playbook" in past:
        fields.setdefault("project", DEFAULT)
    fields["verbosity"] = past.get("verbosity") or ""
    if not isinstance(past.get("credential", ""), str):
        fields |= {"credential": "", "wanted_credential": True}
    # Secret variables are not shown, so they have to be typed again.
    fields["wanted_secrets"] = as_yaml(dict.fromkeys(past.get("secret_vars", {}), MASK))
    fields.pop("secret_vars", None)
    return fields

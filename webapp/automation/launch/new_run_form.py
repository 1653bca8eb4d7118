"""Between the form for a new run and a run request."""

import json
import shlex
from contextlib import suppress
from datetime import datetime
from typing import Any

from flask import request

from webapp.automation.templates.request_fields import RequestFields
from webapp.common.masking import MASK
from webapp.core.problems import Conflict, FieldError, Invalid, NotFound
from webapp.core.reading import secrets
from webapp.core.reading.documents import parse_json
from webapp.core.reading.fields import validate
from webapp.core.reading.typed_values import ini_warnings, yaml_warnings
from webapp.core.settings import settings
from webapp.core.storage.database import LARGEST_INTEGER, now
from webapp.core.web.api_blueprint import PREFIX
from webapp.core.web.forms import Form, as_yaml
from webapp.resources.credentials.store import credentials
from webapp.resources.inventories.store import inventories
from webapp.resources.inventories.text import is_yaml
from webapp.resources.projects.folders import DEFAULT, project_names
from webapp.runs.find import get_run
from webapp.runs.models import Kind
from webapp.runs.request import RunRequest, map_request
from webapp.runs.stray_masks import refuse_masked_text

TYPED_HERE, IN_PROJECT = ":text", ":project"
"""The choices of inventory that no saved one can be named."""

_ADHOC = ("hosts", "gather_facts", "serial", "max_fail_percentage")
_OF_MODULE = ("module", "args", "literal_args", "async", "poll")
_FIELDS = RequestFields(
    by_what={
        "module": (*_OF_MODULE, *_ADHOC),
        "tasks": ("tasks", *_ADHOC),
        "playbook": ("playbook",),
        "plays": ("plays",),
    },
    common=(
        *("name", "credential", "limit", "tags", "skip_tags", "start_at_task", "check", "diff"),
        *("become", "become_user", "forks", "verbosity", "timeout", "exclusive", "strategy"),
        *("queue", "project", "ref", "force_handlers", "flush_cache", "inventory_paths"),
        *("vars_files", "vars_text", "extra_vars", "secret_vars", "keep_files", "tree"),
        *("directory", "not_before"),
    ),
)
_INVENTORY = ("inventory", "inventory_text")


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
    if earlier := request.values.get("from", type=int):
        try:
            past = get_run(max(0, min(earlier, LARGEST_INTEGER)))
        except NotFound:
            if request.method == "GET":
                raise
            return {}  # The form holds all that was shown of it.
        if past.kind in (Kind.PIPELINE, Kind.APPROVAL):
            raise Conflict(f"Run {past.id} is a pipeline, or its approval. Launch its template.")
        return fields | _to_fields(past.request) | {"from": earlier}
    fields["hosts"] = "all" if "inventory" in request.args else "localhost"
    if "playbook" in request.args:
        fields |= {"what": "playbook", "project": DEFAULT}
    return fields | request.args.to_dict()


def to_request(form: Form) -> RunRequest:
    given = _given(form)
    _FIELDS.require_what(form, given)
    wanted = validate(RunRequest, given)
    refuse_masked_text(wanted.as_given())
    return wanted


def to_launch(form: Form) -> RunRequest:
    """Like `to_request`, but every secret must have been typed."""
    return _with_every_secret(to_request(form))


def to_preview(form: Form) -> RunRequest:
    """A request for the same hosts, which works while the tasks are still being typed."""
    if form.text("what") not in ("module", "tasks"):
        return to_launch(form)
    given = {k: v for k, v in _given(form).items() if k not in (*_OF_MODULE, "tasks")}
    return _with_every_secret(validate(RunRequest, given | {"module": "ping"}))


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


def _given(form: Form) -> dict[str, Any]:
    given = _FIELDS.read(form)
    inventory = _inventory(form)
    if inventory and not given.keys().isdisjoint(_INVENTORY):
        raise Invalid("more", "The inventory is set above too. Keep one of the two.")
    return given | inventory


def _with_every_secret(wanted: RunRequest) -> RunRequest:
    errors = []
    for (name, *parts), values in secrets.find(map_request, wanted.as_given()).items():
        if MASK in values:
            field = {"inventory": "inventory_text", "credential": "more"}.get(name, name)
            what = parts[-1] if parts else name
            message = f"Type the value of {what} in place of {MASK}, or remove it."
            errors.append(FieldError(field, message))
    if errors:
        raise Invalid.of(errors[:10])
    return wanted


def _inventory(form: Form) -> dict[str, Any]:
    if form.text("inventory") == IN_PROJECT:
        if not form.filled("inventory_paths"):
            message = "Choose one of the project's inventories, or type a path."
            raise Invalid("inventory_paths", message)
        return {}
    if form.text("inventory") != TYPED_HERE:
        return form.filled("inventory")
    earlier = form.initial.get("earlier_inventory")
    earlier = earlier if isinstance(earlier, dict) else {}
    uploaded = form.upload("inventory_file")
    if earlier and not uploaded and form.is_untouched("inventory_text"):
        return earlier
    if not (text := uploaded or form.text("inventory_text")).strip():
        raise Invalid("inventory_text", "Paste an inventory, or choose a file.")
    form.warnings += [
        f"Inventory text: {each}"
        for each in (yaml_warnings(text) if is_yaml(text) else ini_warnings(text))
    ]
    if "inventory" in earlier:
        with suppress(ValueError):  # Inline hosts stay so, and with them their logins.
            if isinstance(hosts := parse_json(text), dict | list):
                return {"inventory": hosts}
    return {"inventory_text": text}


def _to_fields(past: dict[str, Any]) -> dict[str, Any]:
    has_passed = "not_before" in past and datetime.fromisoformat(past["not_before"]) <= now()
    apart = (*_INVENTORY, "secret_vars", *(["not_before"] if has_passed else []))
    fields = _FIELDS.fill({k: v for k, v in past.items() if k not in apart})
    if "tree" in past:  # Its playbook is not one of the default project's.
        fields["project"] = past.get("project", "")
    if isinstance(inventory := past.get("inventory"), str):
        fields["inventory"] = inventory
    elif inline := {name: past[name] for name in _INVENTORY if past.get(name) is not None}:
        text = past.get("inventory_text")
        if text is None:
            text = json.dumps(inventory, indent=2, ensure_ascii=False)
        fields |= {"inventory": TYPED_HERE, "inventory_text": text, "earlier_inventory": inline}
    elif past.get("inventory_paths"):
        fields["inventory"] = IN_PROJECT
    # Secret variables are not shown, so they have to be typed again.
    return fields | {"wanted_secrets": as_yaml(dict.fromkeys(past.get("secret_vars", {}), MASK))}

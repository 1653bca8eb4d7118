"""The objects of one or several exports, found by their natural keys."""

import json
from collections.abc import Iterable
from typing import Any

from playdeck.importing.outcome import Body, LeftOut, Outcome, one_line

KINDS = (
    *("users", "organizations", "teams", "credential_types", "credentials"),
    *("notification_templates", "projects", "inventory", "inventory_sources", "job_templates"),
    *("workflow_job_templates", "execution_environments", "applications", "schedules"),
)
ENCRYPTED = "$encrypted$"


class Export:
    def __init__(self, documents: Iterable[Body]) -> None:
        self._objects: dict[str, dict[str, Body]] = {kind: {} for kind in KINDS}
        for document in documents:
            for kind in KINDS:
                for each in document.get(kind) or []:
                    self._objects[kind][key_of(each)] = each
                    schedules = related(each, "schedules")
                    self._objects["schedules"] |= {key_of(one): one for one in schedules}

    def all(self, kind: str) -> list[Body]:
        """In an order that depends on no file's."""
        return [each for _, each in sorted(self._objects[kind].items())]

    def find(self, kind: str, reference: Body | None) -> Body | None:
        return self._objects[kind].get(key_of(reference)) if reference else None


def key_of(thing: Body) -> str:
    """Of an object, or of a reference to it."""
    return json.dumps(_without_nulls(thing.get("natural_key", thing)), sort_keys=True)


def related(thing: Body, name: str) -> Any:
    return (thing.get("related") or {}).get(name) or []


def organization_of(thing: Body) -> str | None:
    return (thing.get("natural_key", thing).get("organization") or {}).get("name")


def in_words(thing: Body) -> str:
    """As the report names it."""
    key = thing.get("natural_key", thing)
    return f"{key['type'].replace('_', ' ')} “{one_line(key.get('name') or key.get('username'))}”"


def name_of(kind: str, thing: Body, outcome: Outcome) -> str:
    return outcome.name_for(kind, key_of(thing), thing["name"], organization_of(thing))


def needed(kind: str, reference: Body, outcome: Outcome) -> str:
    """The name of something without which the thing at hand cannot be carried over."""
    if name := outcome.saved(kind, key_of(reference)):
        return name
    raise LeftOut(f"It needs the {in_words(reference)}, which is left out or not in these files.")


def _without_nulls(key: Any) -> Any:
    if not isinstance(key, dict):
        return key
    return {name: _without_nulls(value) for name, value in key.items() if value is not None}

"""The configuration that an import builds, and its report of what needs a person."""

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from typing import Any
from unicodedata import normalize

from playdeck.formats.vaulted import UNSAFE_KEY

Body = dict[str, Any]

MASK = "********"
_KINDS = {
    "environments": "environment",
    "credentials": "credential",
    "projects": "project",
    "inventories": "inventory",
    "templates": "template",
    "schedules": "schedule",
    "notifications": "notification",
}


class Topic(Enum):
    SECRET = "Secrets to supply. Put each in the place of its '********':"
    LEFT_OUT = "Left out:"
    DIFFERENT = "Acts differently:"
    ACCESS = "Who can launch what:"


class LeftOut(Exception):
    """The thing at hand cannot be carried over. The text says why, and what to do."""


class Outcome:
    def __init__(self) -> None:
        self.things: dict[str, dict[str, Body]] = {kind: {} for kind in _KINDS}
        self.at_hand = ""
        """What is being carried over just now."""
        self._names: dict[tuple[str, Hashable], str] = {}
        self._taken = {("projects", "default")}
        self._notes: dict[Topic, dict[str, list[str]]] = {topic: {} for topic in Topic}

    def name_for(self, kind: str, key: Hashable, title: str, owner: str | None = None) -> str:
        """The same for the same key. A name that is taken gets its owner's, or a number."""
        if (kind, key) not in self._names:
            name = as_name(title)
            if owner and (kind, name) in self._taken:
                name = as_name(f"{title[:60]} {owner}")
            base, number = name, 1
            while (kind, name) in self._taken:
                name = f"{base}-{(number := number + 1)}"
            self._taken.add((kind, name))
            self._names[kind, key] = name
        return self._names[kind, key]

    def add(self, kind: str, name: str, body: Body) -> str:
        self.things[kind][name] = without_blanks(body)
        return name

    def saved(self, kind: str, key: Hashable) -> str | None:
        """Its name, if it has been carried over."""
        name = self._names.get((kind, key))
        return name if name in self.things[kind] else None

    def note(self, topic: Topic, about: str, text: str) -> None:
        """Things with the same text share a line."""
        named = self._notes[topic].setdefault(text, [])
        named += [about] if about and about not in named else []

    def secret(self, path: str, what: str) -> str:
        self.note(Topic.SECRET, path, what)
        return MASK

    @contextmanager
    def carrying(self, about: str) -> Iterator[None]:
        """What is left out takes its notes with it, and what was added only for it."""
        before = {t: {k: [*v] for k, v in notes.items()} for t, notes in self._notes.items()}
        things = {kind: dict(each) for kind, each in self.things.items()}
        self.at_hand = about
        try:
            yield
        except LeftOut as cause:
            self._notes, self.things = before, things
            self.note(Topic.LEFT_OUT, about, str(cause))
        self.at_hand = ""

    @property
    def configuration(self) -> dict[str, dict[str, Body]]:
        return {kind: dict(sorted(each.items())) for kind, each in self.things.items() if each}

    @property
    def report(self) -> str:
        counts = [
            f"{len(each)} {_KINDS[kind] if len(each) == 1 else kind}"
            for kind, each in self.configuration.items()
        ]
        lines = [f"Carried over: {', '.join(counts) or 'nothing'}."]
        for topic, notes in self._notes.items():
            lines += ["", topic.value] if notes else []
            for text, named in notes.items():
                lines.append(f"- {', '.join(named)}: {text}" if named else f"- {text}")
        return "\n".join(lines)


def as_name(title: str) -> str:
    return (
        re.sub(r"[^\w.@+]+", "-", normalize("NFC", title).lower())[:90].strip(".@+-") or "unnamed"
    )


def one_line(text: Any) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", str(text or "")).split())[:1000]


def as_text(text: str) -> Any:
    """For a template's variable that Ansible must not template."""
    return {UNSAFE_KEY: text} if re.search(r"\{[{%#]", text) else text


def comma_separated(text: Any) -> list[str]:
    parts = text if isinstance(text, list) else re.split(r"[,\n]", text or "")
    return [each.strip() for each in parts if each.strip()]


def without_blanks(body: Mapping[str, Any]) -> Body:
    return {name: value for name, value in body.items() if value not in (None, "", [], {})}

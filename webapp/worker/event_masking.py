"""Masking an event, without damage to what Ansible itself says in it."""

import re

from webapp.common.escapes import COLOUR, keep_only_colours
from webapp.common.masker import OUTCOME_FIELDS, Masker
from webapp.rundir.events import Event

_SHOWING_VARIABLES = ("debug", "set_fact", "include_vars", "set_stats")
_LINE = rf"^(?:{COLOUR})*"
_GAP = rf"(?: |{COLOUR})*+"
_WORDING = "|".join(
    [
        rf"{_LINE}(?:TASK|PLAY RECAP|PLAY|RUNNING HANDLER|FAILED - RETRYING)\b",
        rf"{_LINE}(?:ok|changed|skipping|failed|fatal): \[[^\]\n]*\](?:: [A-Z]+!)?",
        rf"^\S++{_GAP}:{_GAP}(?:[a-z]+=\d+{_GAP}){{4,}}",  # A line of the recap.
        r"\(\d+ retries left\)|\b(?:Task|Module|Action) failed\b",
        rf"""\b(?:{"|".join(OUTCOME_FIELDS)})"?[:=] ?(?:-?\d+|[Tt]rue|[Ff]alse)\b""",
        r'(?<=[{ ]")[\w.-]+(?=":)',  # A key in JSON.
        COLOUR,
    ]
)
_OWN_WORDS = re.compile(_WORDING, re.MULTILINE)
_OWN_WORDS_AND_FLAGS = re.compile(
    rf'{_WORDING}|(?<=": )(?:true|false|null|\d{{1,3}})\b', re.MULTILINE
)


def mask_event(event: Event, masker: Masker) -> Event:
    masked = dict(event)
    written = masked.pop("written_names", {})
    text = keep_only_colours(event.get("text") or "")
    # The message is made of parts that were masked already, such as a task's name.
    for field in ("play", "task", "message"):
        if name := event.get(field):
            masked[field] = masker.name(keep_only_colours(name), written.get(field))
    for field in event.keys() & {"question", "answer"}:
        masked[field] = masker.text(keep_only_colours(event[field]))
    if files := event.get("files"):
        masked["files"] = list(map(masker.text, files))
    for field in event.keys() & {"tasks", "tags", "delegated_to"}:
        masked[field] = [masker.name(each) for each in event[field]]
    shows_variables = str(event.get("action")).rpartition(".")[2] in _SHOWING_VARIABLES
    if "result" in event:
        masked["result"] = masker.value(event["result"], shows_variables)
    if "plays" in event:
        masked["plays"] = masker.value(event["plays"])
    if "variables" in event:
        masked["variables"] = masker.value(event["variables"], holds_variables=True)
    if "item" in event:
        masked["item"] = masker.value(event["item"], holds_variables=True)
    if text:
        masked["text"] = _mask_log(text, event, masked, masker, shows_variables)
    elif "text" in event:
        masked["text"] = text
    return masked


def _mask_log(text: str, event: Event, masked: Event, masker: Masker, shows_variables: bool) -> str:
    names = []
    for field in ("play", "task"):
        if name := masked.get(field):
            # As a heading has it, and as a retry does.
            for shape in ("[{}]", "]: {} ("):
                names.append(shape.format(name))
                if name != event[field]:
                    text = text.replace(shape.format(event[field]), shape.format(name))
    return masker.text(text, _OWN_WORDS if shows_variables else _OWN_WORDS_AND_FLAGS, names)

"""Sending a message through Apprise, in a process of its own: it is large, and it can hang."""

import importlib.util
import json
import re
import subprocess
from typing import Any
from urllib.parse import unquote

from webapp.automation.notifications.message import Message, NotSent
from webapp.common.masking import MASK
from webapp.common.spawning import python_command
from webapp.core.problems import Invalid

_SECONDS = 60
_SHORTEST_SECRET = 4
_TYPES = {
    "run.successful": "success",
    "run.canceled": "warning",
    "run.waiting": "warning",
    "run.changed": "info",
    "run.drifted": "warning",
    "test": "info",
}


def check(url: str) -> None:
    try:
        _call(url, None)
    except NotSent as trouble:
        raise Invalid("url", str(trouble)) from None


def send(url: str, message: Message) -> None:
    kind = _TYPES.get(message["event"], "failure")
    _call(url, {"title": message["title"], "body": message["body"], "notify_type": kind})


def _call(url: str, notice: dict[str, Any] | None) -> None:
    if not importlib.util.find_spec("apprise"):
        raise NotSent("This URL needs Apprise. Install playdeck with its `notify` extra.")
    try:
        done = subprocess.run(
            python_command("webapp.automation.notifications.apprise_process"),
            input=json.dumps({"url": url, "notice": notice}),
            capture_output=True,
            text=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise NotSent(f"The service did not answer in {_SECONDS} seconds.") from None
    if done.returncode:
        raise NotSent(_without_parts_of(url, done.stdout.strip())[:500] or "Apprise failed.")


def _without_parts_of(url: str, text: str) -> str:
    parts = re.split(r"[:/@?&=,#]", url.partition("://")[2])
    for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
        if len(part) >= _SHORTEST_SECRET:
            text = text.replace(part, MASK)
    return text

"""The kinds of event that Ansible's process sends through ansible-runner to the worker."""

import base64
import json
import zlib
from enum import StrEnum
from typing import Any


class Report(StrEnum):
    TEXT = "text"
    PLAY = "play"
    TASK = "task"
    START = "start"
    RESULT = "result"
    ITEM = "item"
    RETRY = "retry"
    ASYNC = "async"
    STATS = "stats"
    RECAP = "recap"
    PROMPT = "prompt"
    PREVIEW = "preview"
    SECRETS = "secrets"
    FATAL = "fatal"
    EXIT = "exit"


def packed(encoded_data: str) -> dict[str, str]:
    """Compress a large event's data: ansible-runner reads a terminal at only a few MB a second."""
    return {"packed": base64.b64encode(zlib.compress(encoded_data.encode(), 1)).decode()}


def data_of(runner_event: dict[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = runner_event.get("event_data", {})
    if "packed" in data:
        data = json.loads(zlib.decompress(base64.b64decode(data["packed"])))
    return data

"""Writing a run's events: masked, within the size limits, and never dropped."""

import json
import threading
from typing import Any

from webapp.common.full_disk import once_there_is_room
from webapp.common.masker import Masker
from webapp.rundir.events import Event, EventWriter
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import EventType
from webapp.worker.event_masking import mask_event
from webapp.worker.server_variables import mask_inherited

_SMALLEST_PART = 64
_to_json = json.JSONEncoder(ensure_ascii=False).encode
_BODY_BYTES_OVER_RUN_LIMIT = 2048


class Recorder:
    def __init__(self, directory: RunDir, job: Job) -> None:
        self.masker = Masker(job.secrets)
        mask_inherited(self.masker, job.sandbox)
        self._job = job
        self._writer = EventWriter(directory.events)
        self._lock = threading.Lock()

    def record(self, event: Event) -> Event:
        """Append an event, and return it as it was written."""
        event = self._cut(mask_event(event, self.masker))
        with self._lock:
            if self._writer.ended:
                return event
            if event["type"] == EventType.PROMPT:
                event["id"] = self._writer.seq + 1
            # Waiting holds Ansible up too, so nothing is lost while the disk is full.
            once_there_is_room(lambda: self._writer.append(event))
            return event

    def _cut(self, event: Event) -> Event:
        over_run_limit = self._writer.size > self._job.max_run_bytes
        limit = _BODY_BYTES_OVER_RUN_LIMIT if over_run_limit else self._job.max_result_bytes
        if "result" in event:
            result = cut_result(event["result"], limit)
            event |= {"result": result or event["result"], "truncated": result is not None}
        if "item" in event and (cut := cut_result({"item": event["item"]}, limit)):
            event |= cut | {"truncated": True}
        if (text := _cut_text(event.get("text", ""), limit)) != event.get("text", ""):
            event["text"] = text
            event.setdefault("truncated", True)
        return event


def _cut_text(text: str, limit: int) -> str:
    """Keep the start and the end, where errors usually are."""
    size = _bytes(text)
    if size <= limit:
        return text
    keep = len(text) * limit // size // 2
    note = f"\n[playdeck: {len(text) - 2 * keep} characters cut]\n"
    return text[:keep] + note + text[len(text) - keep :]


def cut_result(result: dict[str, Any], limit: int) -> dict[str, Any] | None:
    """Return a result that fits in about `limit` bytes, or None if this one does."""
    if (size := _size(result)) <= limit:
        return None
    cut: dict[str, Any] = _fit(result, size, limit)
    return cut


def _fit(value: Any, size: int, budget: int) -> Any:
    if size <= max(budget, _SMALLEST_PART):
        return value
    if isinstance(value, str):
        # Escapes make text larger in JSON.
        return _cut_text(value, budget * _bytes(value) // size)
    if isinstance(value, list):
        return _fit_list(value, budget)
    if isinstance(value, dict):
        return _fit_object(value, budget)
    return value


def _fit_list(items: list[Any], budget: int) -> list[Any]:
    kept: list[Any] = []
    for item in items:
        if budget <= 0:
            return [*kept, f"[playdeck: {len(items) - len(kept)} items cut]"]
        kept.append(_fit(item, size := _size(item), budget))
        budget -= (size if kept[-1] is item else _size(kept[-1])) + 2
    return kept


def _fit_object(fields: dict[str, Any], budget: int) -> dict[str, Any]:
    # Small fields go first and stay whole, so `rc` and `msg` outlive a huge `stdout`.
    kept: dict[str, Any] = {}
    sizes = {key: _size(value) for key, value in fields.items()}
    for key in sorted(fields, key=sizes.__getitem__):
        if budget <= 0:
            break
        kept[key] = _fit(fields[key], sizes[key], budget // (len(fields) - len(kept)))
        budget -= _size(key) + _size(kept[key]) + 4
    in_order = {key: kept[key] for key in fields if key in kept}
    if missing := len(fields) - len(kept):
        in_order["[playdeck]"] = f"{missing} fields cut"
    return in_order


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def _size(value: Any) -> int:
    return _bytes(_to_json(value))

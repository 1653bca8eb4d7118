"""Writing a run's events: masked, within the size limits, and never dropped."""

import threading

from webapp.common.full_disk import once_there_is_room
from webapp.common.masker import Masker
from webapp.rundir.events import Event, EventWriter
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import EventType
from webapp.worker.cutting import cut_result, cut_text
from webapp.worker.event_masking import mask_event
from webapp.worker.server_variables import mask_inherited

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
        if (text := cut_text(event.get("text", ""), limit)) != event.get("text", ""):
            event["text"] = text
            event.setdefault("truncated", True)
        return event

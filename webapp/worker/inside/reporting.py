"""Sending reports to the worker, as lines of JSON on its socket.

All printed text travels inside a report, so a host's output can never pose as one.
"""

import io
import json
import math
import os
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from webapp.common.masking import MASK
from webapp.worker.inside import found_secrets
from webapp.worker.reports import Report

_ANSIBLES_MASK = "$REDACTED$"  # From 2.22 on, Ansible masks some secrets before we do.
_main_process = 0
_worker: socket.socket
_writing = threading.RLock()
_last_output = ""


class _Pending(threading.local):
    text: list[str] | None = None
    reports: list[tuple[Report, dict[str, Any]]]


_pending = _Pending()


def report(kind: Report, **data: Any) -> None:
    """Send an event. Inside `one_callback`, it waits to take along the text printed there."""
    if _pending.text is not None and kind is not Report.STATS:  # The text is the recap's.
        _pending.reports.append((kind, data))
    elif os.getpid() == _main_process:
        with _writing:
            for found in found_secrets.take_unreported():
                _send(*found)
            _send(kind, data)


@contextmanager
def one_callback() -> Iterator[None]:
    text: list[str] = []
    _pending.text, _pending.reports = text, []
    try:
        yield
    finally:
        _pending.text = None
        # A start is not recorded, so it cannot carry the text.
        if text and (not _pending.reports or _pending.reports[0][0] is Report.START):
            _pending.reports.insert(0, (Report.TEXT, {}))
        for kind, data in _pending.reports:
            report(kind, **data, text="".join(text))
            text.clear()  # Only the first event takes the text.


def start(worker: socket.socket) -> None:
    """For the run's main process, before it forks."""
    global _main_process, _worker
    _main_process, _worker = os.getpid(), worker
    found_secrets.start()
    sys.stdout, sys.stderr = _Capture(1), _Capture(2)


def last_output() -> str:
    return _last_output


class _Capture(io.TextIOWrapper):
    def __init__(self, descriptor: int) -> None:
        super().__init__(io.FileIO(descriptor, "w", closefd=False), encoding="utf-8")

    def write(self, text: str, /) -> int:
        global _last_output
        if _pending.text is not None:
            _pending.text.append(text)
        elif text:
            _last_output = text if text.strip() else _last_output
            report(Report.TEXT, text=text)
        return len(text)


def _encode(kind: Report, data: dict[str, Any]) -> bytes:
    try:
        encoded = json.dumps(data, allow_nan=False)
    except (TypeError, ValueError):
        encoded = json.dumps(_plain(data))
    if kind not in (Report.SECRETS, Report.PASSWORD):
        encoded = encoded.replace(_ANSIBLES_MASK, MASK)
    return f'{{"event": "{kind}", "event_data": {encoded}}}'.encode()


def _plain(value: Any) -> Any:
    """Make JSON of what YAML and Python allow beyond it: dates, bytes, sets, NaN."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(each) for each in value]
    if hasattr(value, "__ENCRYPTED__"):  # Before 2.19, a vaulted value that nothing has opened.
        return MASK
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _send(kind: Report, data: dict[str, Any]) -> None:
    _worker.sendall(_encode(kind, data) + b"\n")

"""Telling the worker of a secret that only Ansible sees, before any event can show it.

A fork cannot report. It appends to a file in memory, and the main process reads that before each
of its own reports. So the secret always arrives ahead of the fork's result.
"""

import fcntl
import json
import os
from collections.abc import Iterable
from typing import Any

from webapp.common.own_process import memory_file
from webapp.worker.reports import Report

_known: set[str] = set()
_shared = -1
_read_bytes = 0


def start() -> None:
    """Not at import, or all the runs of a fork server would share the file."""
    global _shared
    _shared = memory_file("secrets")
    fcntl.fcntl(_shared, fcntl.F_SETFL, os.O_APPEND)


def add(secrets: Iterable[str]) -> None:
    """For any process of the run."""
    if new := {str(each) for each in secrets if each} - _known:
        _known.update(new)
        tell(Report.SECRETS, secrets=list(new))


def tell(kind: Report, **data: Any) -> None:
    os.write(_shared, json.dumps([kind, data]).encode() + b"\n")


def take_unreported() -> list[tuple[Report, dict[str, Any]]]:
    """For the main process."""
    global _read_bytes
    if not (size := os.fstat(_shared).st_size - _read_bytes):
        return []
    lines = os.pread(_shared, size, _read_bytes).split(b"\n")[:-1]
    _read_bytes += sum(len(line) + 1 for line in lines)
    found = [(Report(kind), data) for kind, data in map(json.loads, lines)]
    # Later forks then need not tell of these again.
    _known.update(secret for _, data in found for secret in data.get("secrets", []))
    return found

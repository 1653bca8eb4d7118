"""Naming the files that end with a sandbox. In a terminal they would have stayed."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from webapp.common.sandbox import ending_with_it, homes

_MOST_NAMED = 5
# What Ansible and the usual tools keep for themselves.
_NOT_MISSED = re.compile(
    r"_payload_|/\.ansible_async$|/\.ansible/(tmp|cp|pc|galaxy_\w+)$|/\.cache/(pip|uv)$|/sem\.mp-"
)
_JOB_GOES_ON = (
    "An async job goes on in the sandbox. What it leaves in /tmp will be gone, and it can keep "
    "files only in a folder that PLAYDECK_SANDBOX_WRITABLE names."
)


def describe() -> str | None:
    notes = []
    if left := list(islice(_files(), _MOST_NAMED + 1)):
        listed = ", ".join(left[:_MOST_NAMED]) + (" and more" if left[_MOST_NAMED:] else "")
        notes = [f"Gone with the sandbox: {listed}. To keep a file, write it to `playdeck_files`."]
    return " ".join([*notes, _JOB_GOES_ON] if _has_running_job() else notes) or None


def _has_running_job() -> bool:
    for result in (each for home in homes() for each in Path(home).glob(".ansible_async/*")):
        with suppress(OSError, ValueError, AttributeError):
            if json.loads(result.read_bytes()).get("finished", True) in (0, False):
                return True
    return False


def _files() -> Iterator[str]:
    for top in filter(_would_be_missed, ending_with_it()):
        for parent, folders, names in os.walk(top):
            folders[:] = sorted(each for each in folders if _is_lost(os.path.join(parent, each)))
            yield from filter(_is_lost, (os.path.join(parent, name) for name in sorted(names)))


def _would_be_missed(path: str) -> bool:
    return not _NOT_MISSED.search(path)


def _is_lost(path: str) -> bool:
    return _would_be_missed(path) and not os.path.ismount(path)  # What is mounted lasts.

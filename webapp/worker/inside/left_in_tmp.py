"""Naming the files that end with a sandbox. In a terminal they would have stayed."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from webapp.common.sandbox import ending_with_it

_MOST_NAMED = 5
# What Ansible and the usual tools keep for themselves.
_NOT_MISSED = re.compile(
    r"_payload_|/\.ansible_async$|/\.ansible/(tmp|cp|pc|galaxy_\w+)$|/\.cache/(pip|uv)$|/sem\.mp-"
)


def describe() -> str | None:
    if not (left := list(islice(_files(), _MOST_NAMED + 1))):
        return None
    listed = ", ".join(left[:_MOST_NAMED]) + (" and more" if left[_MOST_NAMED:] else "")
    return f"Gone with the sandbox: {listed}. To keep a file, write it to `playdeck_files`."


def _files() -> Iterator[str]:
    for top in filter(_would_be_missed, ending_with_it()):
        for parent, folders, names in os.walk(top):
            folders[:] = sorted(each for each in folders if _is_lost(os.path.join(parent, each)))
            yield from filter(_is_lost, (os.path.join(parent, name) for name in sorted(names)))


def _would_be_missed(path: str) -> bool:
    return not _NOT_MISSED.search(path)


def _is_lost(path: str) -> bool:
    return _would_be_missed(path) and not os.path.ismount(path)  # What is mounted lasts.

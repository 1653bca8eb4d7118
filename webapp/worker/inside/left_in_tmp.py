"""Naming the files that end with a sandbox's /tmp. In a terminal they would have stayed."""

import os
from collections.abc import Iterator
from itertools import islice

from webapp.common.sandbox import temporary_folders

_MOST_NAMED = 5


def describe() -> str | None:
    if not (left := list(islice(_files(), _MOST_NAMED + 1))):
        return None
    listed = ", ".join(left[:_MOST_NAMED]) + (" and more" if left[_MOST_NAMED:] else "")
    return f"Gone with the sandbox's /tmp: {listed}. To keep a file, write it to `playdeck_files`."


def _files() -> Iterator[str]:
    for top in sorted(temporary_folders()):
        for parent, folders, names in os.walk(top):
            # What is mounted there lasts. The others are an async job's own.
            folders[:] = sorted(
                each
                for each in folders
                if not (os.path.ismount(os.path.join(parent, each)) or "_payload_" in each)
            )
            paths = (os.path.join(parent, name) for name in sorted(names))
            yield from (each for each in paths if not os.path.ismount(each))

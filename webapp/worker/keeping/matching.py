"""Finding files by a glob pattern. Python's own `glob` would follow any link, and any circle."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from webapp.worker.keeping.bounds import Bounds

_ANY_DEPTH = "**"


def matching(top: Path, pattern: str, bounds: Bounds, with_hidden: bool = False) -> Iterator[Path]:
    """A folder that the pattern matches stands for what is in it, if that may be read."""
    steps = (*PurePosixPath(pattern).parts, _ANY_DEPTH)
    # Each has a path, how many steps it has matched, and whether `**` has taken a link on the way.
    pending = [(top, 0, False)]
    while pending:
        path, done, is_linked = pending.pop()
        if (names := _names_in(path, bounds)) is None:
            if all(step == _ANY_DEPTH for step in steps[done:]):
                yield path
            continue
        step = steps[done]
        for name in reversed(names):
            if name.startswith(".") and not (with_hidden or step.startswith(".")):
                continue
            child = path / name
            if step != _ANY_DEPTH:
                if name == step or fnmatchcase(name, step):
                    pending.append((child, done + 1, is_linked))
            elif not (os.path.islink(child) and os.path.isdir(child)):
                pending.append((child, done, is_linked))
            elif not (is_linked or _leads_back_up(child, bounds)):
                pending.append((child, done, True))
        if step == _ANY_DEPTH and done + 1 < len(steps):
            pending.append((path, done + 1, is_linked))


def _names_in(path: Path, bounds: Bounds) -> list[str] | None:
    with suppress(OSError):
        if path.is_dir() and bounds.holds(Path(os.path.realpath(path))):
            return sorted(os.listdir(path))
    return None


def _leads_back_up(link: Path, bounds: Bounds) -> bool:
    target = Path(os.path.realpath(link))
    return bounds.holds(target) and Path(os.path.realpath(link.parent)).is_relative_to(target)

"""Compiling a template's Python code once, and not for each item of a loop."""

import functools
from typing import Any

from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around

_MOST_TEMPLATES = 256


def install() -> None:
    """Only Python's own step is spared, whose result depends on nothing but its input."""

    @around(Change.COMPILED_TEMPLATES)
    def compile_once(_original: Any, _environment: Any, source: str, filename: str) -> Any:
        return _compiled(str(source), str(filename))


@functools.lru_cache(_MOST_TEMPLATES)
def _compiled(source: str, filename: str) -> Any:
    return compile(source, filename, "exec")

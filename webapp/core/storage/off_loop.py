"""Doing slow work in a native thread, so that the one web process goes on answering."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from contextvars import Context
from functools import cache, partial, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import sqlalchemy as sa
from flask import Flask, has_app_context, has_request_context, request
from sqlalchemy.orm import Session

from webapp.core.settings import this_app
from webapp.core.sizes import LARGE, SMALL, size_of
from webapp.core.storage.database import db, release_connection
from webapp.core.storage.sight import Sight, context_seeing, current_sight
from webapp.core.storage.threads import in_thread, is_on_loop

T = TypeVar("T")
P = ParamSpec("P")

# A request gives up Python's lock at each system call, and then waits this long to get it back.
_SWITCH_SECONDS = 0.0002


class Lane(NamedTuple):
    """Threads for one kind of work, which thus never waits behind another kind."""

    name: str
    threads: int

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """The function has the settings and may read what its caller may, but it has no request.

        Give it plain values. A row belongs to the session of the caller.
        """
        if not is_on_loop():
            return function(*arguments)
        sys.setswitchinterval(_SWITCH_SECONDS)
        if app := this_app() if has_app_context() else None:
            release_connection()
        work, sight = partial(function, *arguments), current_sight()
        return in_thread(*self, lambda: Context().run(_work, app, sight, work))


# One thread each: Python runs one at a time anyway, and more would crowd out the loop.
_MEDIUM_WORK, _LARGE_WORK = Lane("medium", 1), Lane("large", 1)
_LARGE_READS = Lane("large reads", 1)  # So that no launch queues behind a large page.

off_loop = Lane("other", 4).run


def by_size(size: int, function: Callable[..., T], *arguments: Any) -> T:
    """For work that grows with `size`, which is in characters."""
    if size < SMALL:
        return function(*arguments)
    if size < LARGE:
        return _MEDIUM_WORK.run(function, *arguments)
    only_reads = has_request_context() and request.method == "GET"
    return (_LARGE_READS if only_reads else _LARGE_WORK).run(function, *arguments)


def grows_with_input(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function leave the loop when its arguments are large."""

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        if not is_on_loop():
            return function(*arguments, **keywords)
        size = size_of([arguments, keywords], up_to=LARGE)
        return by_size(size, partial(function, *arguments, **keywords))

    return call


def _work(app: Flask | None, sight: Sight, function: Callable[[], T]) -> T:
    with context_seeing(app, sight) if app else nullcontext():
        if app:
            db.session.registry.set(Session(_reader(db.engine.url)))  # type: ignore[arg-type]
        return function()


@cache
def _reader(url: sa.URL) -> sa.Engine:
    """Its connections are not those that requests share, and are opened only when used."""
    engine = sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
    sa.event.listen(engine, "connect", lambda opened, _: opened.execute("PRAGMA query_only = ON"))
    return engine

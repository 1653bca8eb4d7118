"""Keeping blocking calls off gevent's loop, where they would freeze every stream."""

import os
import sqlite3
import sys
import threading
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any, Self, TypeVar

T = TypeVar("T")

CONNECTIONS = 8
"""With a thread for each, the holder of the write lock never queues behind its waiters."""


def is_on_loop() -> bool:
    """gevent's loop runs in the process's first thread, whose id is that of the process."""
    return under_gevent() and threading.get_native_id() == os.getpid()


def under_gevent() -> bool:
    monkey = sys.modules.get("gevent.monkey")
    return bool(monkey and monkey.is_module_patched("socket"))


@cache
def _pool(_name: str, size: int) -> Any:
    from gevent.threadpool import ThreadPool  # Only web processes load gevent.

    return ThreadPool(size)


def in_thread(pool: str, size: int, function: Callable[..., T], *arguments: Any) -> T:
    if not is_on_loop():
        return function(*arguments)

    def attempt() -> tuple[T] | Exception:
        # gevent would print an exception that left the thread.
        try:
            return (function(*arguments),)
        except Exception as error:
            return error

    outcome: tuple[T] | Exception = _pool(pool, size).apply(attempt)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome[0]


def in_database_thread(function: Callable[..., T], *arguments: Any) -> T:
    return in_thread("database", CONNECTIONS, function, *arguments)


class _Cursor(sqlite3.Cursor):
    """Runs a statement and reads all of its rows in one visit to a thread."""

    _rows: deque[Any]

    def execute(self, sql: str, parameters: Any = (), /) -> Self:
        run, read = super().execute, super().fetchall

        def run_and_read() -> list[Any]:
            run(sql, parameters)
            return read()

        self._rows = deque(in_database_thread(run_and_read))
        return self

    def executemany(self, sql: str, parameters: Any, /) -> Self:
        self._rows = deque()
        in_database_thread(super().executemany, sql, parameters)
        return self

    def fetchone(self) -> Any:
        return self._rows.popleft() if self._rows else None

    def fetchmany(self, size: int | None = 1) -> list[Any]:
        return [self._rows.popleft() for _ in range(min(size or 1, len(self._rows)))]

    def fetchall(self) -> list[Any]:
        rows, self._rows = list(self._rows), deque()
        return rows


class ThreadedConnection(sqlite3.Connection):
    def cursor(self, factory: Any = _Cursor) -> Any:
        return super().cursor(factory)

    def commit(self) -> None:
        if self.in_transaction:
            in_database_thread(super().commit)

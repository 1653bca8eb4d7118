"""Reading a large text or document once, though every launch of a saved thing needs it."""

import hashlib
import json
import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from cachetools import LRUCache, cached

from webapp.core.sizes import SMALL, size_of
from webapp.core.storage.off_loop import by_size

T = TypeVar("T")
P = ParamSpec("P")

# A result that is a few bytes must count too.
_results: LRUCache[Any, Any] = LRUCache(8 << 20, getsizeof=lambda each: SMALL + size_of(each))
_lock = threading.Lock()


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """For a function of JSON values alone. Its callers share the result, so none may change it."""

    def key(*arguments: Any, **keywords: Any) -> tuple[object, bytes]:
        return function, hashlib.sha256(json.dumps([arguments, keywords]).encode()).digest()

    once = cached(_results, key, _lock)(function)

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        is_small = size_of(arguments, up_to=SMALL) < SMALL
        return (function if is_small else once)(*arguments, **keywords)

    return call


def remembered_as(key: Hashable, size: int, read: Callable[[], T]) -> T:
    """The same for a stored value. `key` must change when the value does."""
    if size < SMALL:
        return read()
    with _lock:
        known: T | None = _results.get(key)
    # In the lane it is looked for again, so that requests that come together read it once.
    return known or by_size(size, cached(_results, lambda: key, _lock)(read))

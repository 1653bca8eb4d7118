"""Reading a large text or document once, though every launch of a saved thing needs it."""

import hashlib
import json
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from cachetools import LRUCache, cached

from webapp.core.sizes import SMALL, size_of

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

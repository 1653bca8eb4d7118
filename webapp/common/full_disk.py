import errno
import math
import time
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


def once_there_is_room(write: Callable[[], _Result], seconds: float = math.inf) -> _Result:
    """Try again while the disk is full."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return write()
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            if not is_full or time.monotonic() > deadline:
                raise
        time.sleep(0.5)

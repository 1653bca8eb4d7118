"""gunicorn's settings. This is loaded before gevent patches anything, so it imports little."""

import gc
import os
import resource
from contextlib import suppress
from typing import Any

_CONNECTIONS_BESIDE_STREAMS = 1000


def _max_streams() -> int:
    given = os.environ.get("PLAYDECK_MAX_STREAMS", "")
    return int(given) if given.isdigit() else 4000


bind = os.environ.get("PLAYDECK_BIND") or "127.0.0.1:8000"
worker_class = "gevent"
workers = 1
# At this number new requests would hang, so streams are refused well below it.
worker_connections = _max_streams() + _CONNECTIONS_BESIDE_STREAMS
limit_request_line = 8190
graceful_timeout = 3
timeout = 120
control_socket_disable = True


def on_starting(_arbiter: Any) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * worker_connections
    if soft < wanted:
        with suppress(ValueError, OSError):
            allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def pre_fork(_arbiter: Any, _worker: Any) -> None:
    gc.freeze()  # A collection in the worker would copy the pages that the two share.


def post_fork(_arbiter: Any, _worker: Any) -> None:
    gc.disable()  # While the application loads, which makes little garbage.


def post_worker_init(worker: Any) -> None:
    from webapp.runs.stream.tails import tails_of

    gc.freeze()  # A collection that went over every module would stall the streams.
    gc.enable()
    tails_of(worker.wsgi).is_stopping = lambda: not worker.alive


def worker_int(_worker: Any) -> None:
    # Ctrl-C signals a worker twice, and the second would interrupt its exit with a traceback.
    os._exit(0)

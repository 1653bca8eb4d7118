"""Slowing down whoever guesses passwords. Unknown names count like known ones."""

import ipaddress
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from weakref import WeakValueDictionary

import sqlalchemy as sa
from flask import request

from webapp.accounts.models import SignInAttempt
from webapp.accounts.tokens import digest_of
from webapp.core.problems import TooBusy
from webapp.core.storage.database import db, now, release_connection

_MINUTE, _HOUR = timedelta(minutes=1), timedelta(hours=1)
# One address reaches its own limits first, so it cannot lock a user out everywhere.
_LIMITS = (
    (("name_digest", "address"), 5, _MINUTE),
    (("name_digest", "address"), 30, _HOUR),
    (("address",), 50, 5 * _MINUTE),
    (("name_digest",), 100, _HOUR),
)
_turns: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()


@contextmanager
def attempt(name: str) -> Iterator[None]:
    """Check a password in this block. It counts as a wrong one unless it is forgiven there.

    An address has one check at a time, so right passwords that come together never add up.
    """
    mine = _attempt(name)
    release_connection()
    with _turns.setdefault(mine["address"], threading.Semaphore()):
        _count(mine)
        yield


def _count(mine: dict[str, str]) -> None:
    # A write comes first, for its lock: counting and adding are then one step.
    db.session.execute(sa.delete(SignInAttempt).where(SignInAttempt.time < now() - _HOUR))
    wait = timedelta()
    for keys, most, period in _LIMITS:
        times = sa.select(SignInAttempt.time).filter_by(**{key: mine[key] for key in keys})
        oldest = times.order_by(SignInAttempt.time.desc()).offset(most - 1).limit(1)
        if time := db.session.scalar(oldest):
            wait = max(wait, time + period - now())
    if wait:
        db.session.rollback()
        seconds = math.ceil(wait.total_seconds())
        problem = TooBusy(f"There were too many wrong passwords. Try again in {seconds} seconds.")
        problem.retry_after = seconds
        raise problem
    db.session.add(SignInAttempt(**mine))
    db.session.commit()


def forgive_here(name: str) -> None:
    db.session.execute(sa.delete(SignInAttempt).filter_by(**_attempt(name)))


def forgive_everywhere(name: str) -> None:
    db.session.execute(sa.delete(SignInAttempt).filter_by(name_digest=digest_of(name)))


def _attempt(name: str) -> dict[str, str]:
    address = request.remote_addr or ""
    with suppress(ValueError):
        # With IPv6, one machine has a whole network of addresses.
        parsed = ipaddress.IPv6Address(address)
        address = str(parsed.ipv4_mapped or ipaddress.IPv6Network((parsed, 64), strict=False))
    return {"name_digest": digest_of(name), "address": address}

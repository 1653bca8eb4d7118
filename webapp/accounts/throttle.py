"""Slowing down whoever guesses passwords. Unknown names count like known ones."""

import ipaddress
import math
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa
from flask import request

from webapp.accounts.models import SignInAttempt
from webapp.accounts.tokens import digest_of
from webapp.core.problems import TooBusy
from webapp.core.storage.database import db, now

_MINUTE, _HOUR = timedelta(minutes=1), timedelta(hours=1)
# One address reaches its own limits first, so it cannot lock a user out everywhere.
_LIMITS = (
    (("name_digest", "address"), 5, _MINUTE),
    (("name_digest", "address"), 30, _HOUR),
    (("address",), 50, 5 * _MINUTE),
    (("name_digest",), 100, _HOUR),
)


def count_attempt(name: str) -> None:
    """Call it before the password is checked, so that guesses sent together all count."""
    mine = _attempt(name)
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

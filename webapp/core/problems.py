"""Refusals. An action raises one; the API answers it as problem+json and a page shows it."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple, Self


class FieldError(NamedTuple):
    field: str
    message: str


class Problem(Exception):
    """`detail` names the cause and the way out."""

    status = 500
    retry_after: int | None = None
    environment: str | None = None
    """For a launch that spans several, the one that `detail` tells of."""

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors: list[FieldError] = []
        self.lines: dict[str, int] = {}
        """For a file, the line of each field in `errors`."""


class Unreadable(Problem):
    status = 400


class NotSignedIn(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class StaleForm(Forbidden):
    """Its CSRF token is not that of this sign-in."""


class NotFound(Problem):
    status = 404


class TimedOut(Problem):
    status = 408


class Conflict(Problem):
    status = 409


class Stale(Problem):
    """The request was made from an older version of what it changes."""

    status = 412


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    """A wrong value. `field` is a dotted path into the request."""

    status = 422

    def __init__(self, field: str, message: str, *more: FieldError) -> None:
        errors = [FieldError(field, message), *more]
        super().__init__(" ".join(f"{f}: {m}" if f else m for f, m in errors))
        self.errors = errors

    @classmethod
    def of(cls, errors: Iterable[FieldError]) -> Self:
        first, *more = errors
        return cls(*first, *more)


class TooBusy(Problem):
    status = 429
    retry_after = 10


class Unavailable(Problem):
    status = 503
    retry_after = 5


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, with a space before it; or nothing."""
    nearest = difflib.get_close_matches(word[:100], list(known), n=1)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""

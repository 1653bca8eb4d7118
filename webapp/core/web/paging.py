"""Lists in pages. A page starts after a key, so a deep one costs no more than the first."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate, islice
from typing import Annotated, Generic, TypeVar
from urllib.parse import quote, urlencode

from flask import request
from pydantic import Field

from webapp.core.reading.fields import Schema
from webapp.core.storage.database import LARGEST_INTEGER
from webapp.core.web.api_blueprint import Out

T = TypeVar("T")
Row = TypeVar("Row")

_PAGE_BYTES = 4 << 20

Key = Annotated[int, Field(ge=0, le=LARGEST_INTEGER)]


class PageQuery(Schema):
    per_page: Annotated[int, Field(ge=1, le=1000)] = 100


class AfterName(PageQuery):
    after: str = ""


class NameSearch(AfterName):
    q: Annotated[str, Field(max_length=1000)] = Field(
        "", description="Words that the name, or a title, must all contain, in any case."
    )

    def choose(self, names: Iterable[str], titles: Mapping[str, str] | None = None) -> list[str]:
        """Of sorted names, a page and one more. SQLite would ignore case only in ASCII."""
        wanted = set(self.q.casefold().split())
        later = (name for name in names if name > self.after)
        texts = ((name, f"{name} {(titles or {}).get(name) or ''}".casefold()) for name in later)
        found = (name for name, text in texts if all(word in text for word in wanted))
        return list(islice(found, self.per_page + 1))


class AfterKey(PageQuery):
    after: Key = 0


class BeforeKey(PageQuery):
    before: Key = LARGEST_INTEGER


class Page(Out, Generic[T]):
    items: list[T]
    next: str | None


def next_page(**cursor: object) -> str:
    """The path of this request with its cursor moved on."""
    kept = [(name, value) for name, value in request.args.items(multi=True) if name not in cursor]
    return f"{quote(request.script_root + request.path)}?{urlencode([*kept, *cursor.items()])}"


def count_fitting(sizes: Sequence[int]) -> int:
    """How many items of these sizes go on a page: up to the first that takes it over the limit."""
    return min(len(sizes), bisect_right(list(accumulate(sizes)), _PAGE_BYTES) + 1)


def page_of(
    rows: Sequence[Row],
    query: AfterName | AfterKey | BeforeKey,
    key: Callable[[Row], object],
    show: Callable[[Row], T],
) -> Page[T]:
    """Make a page from up to `per_page + 1` rows; the extra one says that there is more."""
    shown = rows[: query.per_page]
    cursor = "before" if isinstance(query, BeforeKey) else "after"
    more = next_page(**{cursor: key(shown[-1])}) if len(rows) > len(shown) else None
    return Page(items=[show(row) for row in shown], next=more)

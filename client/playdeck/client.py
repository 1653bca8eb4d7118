"""The way in: starting and finding runs, and reading and saving named things."""

from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import quote

from playdeck.connection import Connection
from playdeck.errors import Refused
from playdeck.runs import Record, Run

Kind = Literal[
    "credentials",
    "environments",
    "inventories",
    "notifications",
    "projects",
    "schedules",
    "templates",
    "users",
]


class Client(Connection):
    """By default, it takes `PLAYDECK_URL` and `PLAYDECK_TOKEN`.

    Keyword arguments are the API's own fields and filters. Write `async_` for `async`.
    """

    def run(self, *, idempotency_key: str | None = None, **request: Any) -> Run:
        """Start a run, and return at once."""
        return Run(self, self.launch("/runs", _fields(request), idempotency_key))

    def get(self, run_id: int) -> Run:
        return Run(self, self.call(f"/runs/{int(run_id)}"))

    def preview(self, **request: Any) -> Record:
        """The `hosts`, `tasks` and `tags` that a run would have."""
        return Record(self.call("/runs/preview", _fields(request)))

    def runs(self, **filters: Any) -> Iterator[Run]:
        """Newest first. Pages are fetched as you go."""
        return (Run(self, each) for each in self.items("/runs", **filters))

    def search(self, text: str, **filters: Any) -> Iterator[Run]:
        """The runs that hold this text. Each has a `hit`."""
        return self.runs(q=text, **filters)

    def changes(self, **filters: Any) -> Iterator[Record]:
        return map(Record, self.items("/changes", **filters))

    def hosts(self, **filters: Any) -> Iterator[Record]:
        return map(Record, self.items("/hosts", **filters))

    def list(self, kind: Kind, /, **filters: Any) -> Iterator[Record]:
        return map(Record, self.items(f"/{kind}", **filters))

    def read(self, kind: Kind, name: str) -> Record:
        return Record(self.call(_path(kind, name)))

    def save(self, kind: Kind, name: str, /, **body: Any) -> Record:
        """Create or replace it."""
        return Record(self.call(_path(kind, name), body, method="PUT"))

    def delete(self, kind: Kind, name: str) -> None:
        self.call(_path(kind, name), method="DELETE")


def _fields(request: dict[str, Any]) -> dict[str, Any]:
    return {name.removesuffix("_"): value for name, value in request.items()}


def _path(kind: str, name: str) -> str:
    if not name.strip("."):
        raise Refused(f"{name!r} is no name.")  # As a path, it would lead to another route.
    return f"/{kind}/{quote(name, safe='')}"

"""A run, and what it gives."""

import json
import math
import time
from collections.abc import Iterator
from typing import Any, Literal, Self
from urllib.parse import quote

from playdeck.connection import Connection, Retries
from playdeck.errors import Refused, Timeout, Unreachable

After = Literal["task", "batch"]

_SILENT_SECONDS = 45  # The server sends a heartbeat at least every 15.
_LONGEST_WAIT = 30
_POLL_SECONDS = 0.3


class Record(dict[str, Any]):
    """An answer of the API. Each field is an attribute too, also one that a later server adds."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Event(Record):
    seq: int
    type: str
    time: str
    text: str


class Result(Record):
    host: str
    task: str
    action: str
    status: str
    duration: float
    result: dict[str, Any]


class Run(Record):
    """As it was last read. `refresh`, `wait` and the actions bring it up to date."""

    id: int
    name: str
    status: str
    reason: str | None
    message: str | None
    recap: dict[str, dict[str, int]]
    outputs: dict[str, Any]
    prompt: dict[str, Any] | None

    def __init__(self, server: Connection, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self._server = server

    @property
    def url(self) -> str:
        """Its page."""
        return f"{self._server.url}/runs/{self.id}"

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running", "waiting")

    @property
    def ok(self) -> bool:
        """Whether all that was asked for is done. A dry run that goes first is not yet that."""
        has_more = any(map(self.get, ("apply_pending", "apply_refusal", "continued_in")))
        return self.status == "successful" and not has_more

    def refresh(self) -> Self:
        self.update(self._server.call(self._path))
        return self

    def wait(self, timeout: float | None = None) -> Self:
        """Until it has ended. Where a dry run goes first, this becomes its apply, `id` and all."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        goes_first = bool(self.get("apply_pending"))
        while True:
            seconds = max(0.0, min(_LONGEST_WAIT, deadline - time.monotonic()))
            path = f"{self._path}?wait={seconds:.3f}"
            self.update(self._server.call_patiently(path, deadline, timeout=seconds + 15))
            goes_first |= bool(self.get("apply_pending"))
            # A 0.4 server has no `continued_in`.
            later = self.get("continued_in", goes_first and self.get("applied_in"))
            if later and self["kind"] != "pipeline":
                self["id"], goes_first = later, False
            elif self.ended and not self.get("apply_pending"):
                return self
            elif time.monotonic() >= deadline:
                raise Timeout(f"Run {self.id} has not ended within {timeout:g} seconds.")
            elif self.ended:
                time.sleep(_POLL_SECONDS)

    def events(self, after: int = 0) -> Iterator[Event]:
        """Each once and in order, live, up to `end`. It goes on across a restart of the server."""
        retries = Retries(self._server)
        while True:
            try:
                path = f"{self._path}/stream?after={after}"
                with self._server.open(path, timeout=_SILENT_SECONDS) as response:
                    if response.status == 204:
                        return
                    if "text/event-stream" not in response.headers.get("Content-Type", ""):
                        raise self._server.not_playdeck()
                    for line in response:
                        retries.renew()
                        # A line that the connection cut short comes again.
                        if line.startswith(b"data: ") and line.endswith(b"\n"):
                            yield (event := Event(json.loads(line[6:])))
                            after = event.seq
                            if event.type == "end":
                                return
                raise Unreachable("The connection was closed before the run's end.")
            except Unreachable as trouble:
                retries.wait(trouble)

    def log(self) -> str:
        return self._server.fetch(f"{self._path}/log").decode()

    def summary(self) -> str:
        """A short report in Markdown."""
        return self._server.fetch(f"{self._path}/summary.md").decode()

    def results(self, **filters: Any) -> Iterator[Result]:
        return map(Result, self._server.items(f"{self._path}/results", **filters))

    def outcomes(self) -> Record:
        """The results by host, under `success`, `failed`, `unreachable` and `skipped`."""
        return Record(self._server.call(f"{self._path}/outcomes"))

    def drift(self, **filters: Any) -> Iterator[Record]:
        return map(Record, self._server.items(f"{self._path}/drift", **filters))

    def jobs(self) -> Iterator[Record]:
        """The async jobs that it has started."""
        return map(Record, self._server.items(f"{self._path}/async-jobs"))

    def files(self) -> Iterator[Record]:
        return map(Record, self._server.items(f"{self._path}/files"))

    def read_file(self, path: str) -> bytes:
        if ".." in path.split("/"):
            raise Refused(f"Run {self.id} has no file {path}.", 404)
        return self._server.fetch(f"{self._path}/files/{quote(path)}")

    def cancel(self, after: After | None = None) -> Self:
        if after and "stopping" not in self.refresh():
            raise Refused("This server would stop the run at once. It needs 0.5 for `after`.")
        return self._act("cancel", after=after)

    def pause(self, after: After = "task") -> Self:
        return self._act("pause", after=after)

    def resume(self) -> Self:
        return self._act("resume")

    def answer(self, answer: str, prompt_id: int | None = None) -> Self:
        """By default to the `prompt` that was last read, and so never to a later one."""
        if prompt_id is None and not (self.prompt or self.refresh().prompt):
            raise Refused(f"Run {self.id} is not waiting at a prompt.", 409)
        return self._act("answer", id=prompt_id or (self.prompt or {})["id"], answer=answer)

    def approve(self, comment: str | None = None) -> Self:
        return self._act("approve", comment=comment)

    def reject(self, comment: str | None = None) -> Self:
        return self._act("reject", comment=comment)

    def apply(self, **fields: Any) -> "Run":
        """Start the apply of this dry run, and return that."""
        return self._start("apply", fields)

    def rerun(self, **changes: Any) -> "Run":
        return self._start("rerun", changes)

    @property
    def _path(self) -> str:
        return f"/runs/{self.id}"

    def _act(self, action: str, **body: Any) -> Self:
        self.update(self._server.call(f"{self._path}/{action}", body))
        return self

    def _start(self, action: str, fields: dict[str, Any]) -> "Run":
        given = {name: value for name, value in fields.items() if value is not None}
        return Run(self._server, self._server.launch(f"{self._path}/{action}", given))

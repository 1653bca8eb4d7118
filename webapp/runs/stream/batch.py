"""Consecutive events, with the forms in which they are sent. Viewers share one batch."""

import json
from contextlib import suppress
from functools import cached_property

from webapp.common.escapes import without_colours
from webapp.rundir.events import damaged, head


class Batch:
    def __init__(self, first_seq: int, lines: list[bytes]) -> None:
        self.first_seq = first_seq
        self.lines = lines

    @property
    def last_seq(self) -> int:
        return self.first_seq + len(self.lines) - 1

    def after(self, seq: int) -> "Batch":
        if seq < self.first_seq:
            return self
        return Batch(seq + 1, self.lines[seq + 1 - self.first_seq :])

    @cached_property
    def frames(self) -> bytes:
        """As Server-Sent Events."""
        return b"".join(_frame(seq, line) for seq, line in enumerate(self.lines, self.first_seq))

    @cached_property
    def coloured_log(self) -> str:
        texts = []
        for line in self.lines:
            with suppress(ValueError):
                texts.append(json.loads(line)["text"])
        return "".join(texts)

    @cached_property
    def plain_log(self) -> str:
        return without_colours(self.coloured_log)


def _frame(seq: int, line: bytes) -> bytes:
    if (found := head(line)) is None or found.seq != seq:
        return _frame(seq, damaged(seq))
    return b"id: %d\nevent: %b\ndata: %b\n\n" % (seq, found.type.encode(), line)

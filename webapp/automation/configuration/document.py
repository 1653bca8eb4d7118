"""A document that has been read: its entries, and what has been found wrong with them."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from webapp.automation.configuration.kinds import Store
from webapp.core.problems import FieldError, Invalid, Problem
from webapp.core.reading.fields import join
from webapp.core.storage.off_loop import Lane

whole_documents = Lane("configuration", 1)
"""Reading, trying and exporting one never happen on the loop: a few aliases can mean much work."""

_MOST_TOLD = 200


@dataclass
class Entry:
    store: Store
    name: str
    body: dict[str, Any]
    managed_by: str | None = None
    has_failed: bool = False

    @property
    def path(self) -> str:
        return self.store.path(self.name)

    @property
    def field(self) -> str:
        return join(self.store.plural, self.name)


class Fault(NamedTuple):
    field: str
    message: str
    status: int


@dataclass
class Document:
    kinds: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict)
    """By dotted path."""
    faults: list[Fault] = field(default_factory=list)

    def copy(self) -> Self:
        """A copy for one attempt, since an attempt may add errors."""
        return replace(self, entries=list(map(replace, self.entries)), faults=list(self.faults))

    def refuse(self, field: str, message: str, status: int = Invalid.status) -> None:
        self.faults.append(Fault(field, message, status))

    def add_problem(self, under: str, problem: Problem) -> None:
        for each in problem.errors or [FieldError("", problem.detail)]:
            self.refuse(join(under, each.field), each.message, problem.status)

    def line_of(self, field: str) -> int | None:
        """Of the value, or of the nearest one that holds it."""
        while field and field not in self.lines:
            field = field.rpartition(".")[0]
        return self.lines.get(field)

    def sentence(self, field: str, message: str) -> str:
        line = self.line_of(field)
        place = ", ".join(filter(None, [f"Line {line}" if line else "", field]))
        return f"{place}: {message}" if place else message

    def refusal(self) -> Problem:
        """All the faults, one a line. It is a 422 unless they agree on another status."""
        faults = sorted(dict.fromkeys(self.faults), key=lambda each: self.line_of(each.field) or 0)
        told = [FieldError(each.field, each.message) for each in faults[:_MOST_TOLD]]
        more = [f"There are {len(faults) - _MOST_TOLD} more."] if faults[_MOST_TOLD:] else []
        problem = Problem("\n".join([*(self.sentence(*each) for each in told), *more]))
        status, *others = {each.status for each in faults}
        problem.status, problem.errors = Invalid.status if others else status, told
        problem.lines = {each.field: line for each in told if (line := self.line_of(each.field))}
        return problem

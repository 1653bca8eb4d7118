"""Making the changes that `changes` lists, and refusing a run on which a required one fails."""

import functools
import inspect
import os
import pkgutil
from collections.abc import Callable, Iterable
from typing import Any

from ansible.release import __version__

from webapp.worker.inside.changes import TRACE_VARIABLE, Change
from webapp.worker.inside.versions import VERSION

Wrapper = Callable[..., Any]

_made: set[Change] = set()
_expected: set[Change] = set()
_used: set[Change] = set()
_signature = functools.cache(inspect.signature)


class CannotTakeEffect(BaseException):
    """Not an Exception, which Ansible would turn into a warning where it calls a callback."""

    def __init__(self, change: Change, why: str) -> None:
        super().__init__(
            f"playdeck cannot go on with this Ansible (ansible-core {__version__}). It changes "
            f"{change.value.target} to {change.value.reason}, but {why}. Run `playdeck doctor`, "
            "and install the version of ansible-core that playdeck's requirements name."
        )


def around(change: Change) -> Callable[[Wrapper], Wrapper]:
    """Replace the change's target with the decorated function, which gets the original first."""

    def install(wrapper: Wrapper) -> Wrapper:
        if (found := _find(change)) is None:
            return wrapper
        owner, name = found
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*arguments: Any, **keywords: Any) -> Any:
            _note_use(change)
            return wrapper(original, *arguments, **keywords)

        is_static = isinstance(inspect.getattr_static(owner, name), staticmethod)
        setattr(owner, name, staticmethod(replacement) if is_static else replacement)
        _made.add(change)
        return wrapper

    return install


def assign(change: Change, value: object) -> None:
    """Give the change's target another value."""
    if found := _find(change):
        setattr(*found, value)
        _note_use(change)


def current(change: Change) -> Any:
    """The value of the change's target, for changing it in place. None if there is no need."""
    if found := _find(change):
        _note_use(change)
    return getattr(*found) if found else None


def by_name(original: Wrapper, *arguments: Any, **keywords: Any) -> inspect.BoundArguments:
    """A call's arguments, whichever order this version of Ansible has them in."""
    call = _signature(original).bind(*arguments, **keywords)
    call.apply_defaults()
    return call


def check_targets(changes: Iterable[Change]) -> None:
    """Refuse now what would fail when it is changed later."""
    for change in changes:
        _find(change)


def expect(change: Change) -> None:
    """Ansible is about to call the change's target, before the next `check`."""
    _expected.add(change)


def check() -> None:
    for change in _expected - _used:
        raise CannotTakeEffect(change, "Ansible did not call it")


def check_before_tasks() -> None:
    _expected.update(change for change in _made if change.value.precedes_tasks)
    check()


def _find(change: Change) -> tuple[Any, str] | None:
    """What holds the target, and its name there. None for a change that is not made."""
    if not change.value.applies_to(VERSION):
        return None
    module, _, path = change.value.target.partition(":")
    *parents, name = path.split(".")
    try:
        owner = pkgutil.resolve_name(f"{module}:")
        for parent in parents:
            # Not `getattr`: a play's fields are descriptors, which would give a value.
            owner = inspect.getattr_static(owner, parent)
        target = getattr(owner, name)
    except (ImportError, AttributeError):
        why = "it is not there"
    else:
        missing = [p for p in change.value.parameters if p not in _signature(target).parameters]
        if not missing:
            return owner, name
        why = f"it has no parameter `{missing[0]}`"
    if change.value.is_required:
        raise CannotTakeEffect(change, why)
    return None


def _note_use(change: Change) -> None:
    if change not in _used:
        _used.add(change)
        # All of them, since a fork server has used some before the run's variables came.
        if trace := os.environ.get(TRACE_VARIABLE):
            with open(trace, "a") as file:
                print(*(each.name for each in _used), file=file)

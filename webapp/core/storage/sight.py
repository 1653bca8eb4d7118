"""Which runs and named things a query may return. Every ORM query goes through here.

What is out of sight is in no list, search or count, because no query finds it. So a query of
what belongs to a run, such as its results, either starts from a run that was found or joins `Run`.
Plain SQL, and a query of a model's `__table__`, are not narrowed.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from flask import Flask, current_app, g, has_app_context
from sqlalchemy.orm import ORMExecuteState, Session, with_loader_criteria
from sqlalchemy.orm.util import LoaderCriteriaOption

from webapp.core.storage.database import Model

OUTSIDE = ""
"""Stands for "in no environment" among environments' names."""

Sight = frozenset[str] | None
"""The environments in view. None is all of them."""

_Condition = Callable[[Any, list[str]], sa.ColumnElement[bool]]
_conditions: dict[type[Model], _Condition] = {}
_DEFAULT = "PLAYDECK_DEFAULT_SIGHT"


def restrict(model: type[Model], is_in: _Condition) -> None:
    """`is_in` says whether a row of the model, or of an alias, is in one of the environments."""
    _conditions[model] = is_in
    _criteria.cache_clear()


def see_nothing_by_default(app: Flask) -> None:
    """For an application that answers users. The engine and the commands see everything."""
    app.config[_DEFAULT] = frozenset()


def current_sight() -> Sight:
    if not has_app_context():
        return frozenset()
    sight: Sight = g.get("sight", current_app.config.get(_DEFAULT))
    return sight


@contextmanager
def seeing(sight: Sight) -> Iterator[None]:
    before, g.sight = current_sight(), sight
    try:
        yield
    finally:
        g.sight = before


def seeing_everything() -> AbstractContextManager[None]:
    """For the server's own bookkeeping. Nothing that is read here may reach a user unchecked."""
    return seeing(None)


@contextmanager
def context_seeing(app: Flask, sight: Sight) -> Iterator[None]:
    """An application context for work that goes on outside its request."""
    with app.app_context():
        g.sight = sight
        yield


def is_in_one_of(rows: Any, environments: list[str]) -> sa.ColumnElement[bool]:
    """For a model with an `environment`.

    As an expression, so that SQLite keeps to the order or the index that a query has chosen.
    """
    return sa.func.coalesce(rows.environment, OUTSIDE).in_(environments)


@lru_cache(256)
def _criteria(sight: frozenset[str]) -> list[LoaderCriteriaOption]:
    return [_criterion(model, is_in, sorted(sight)) for model, is_in in _conditions.items()]


def _criterion(model: type[Model], is_in: _Condition, names: list[str]) -> LoaderCriteriaOption:
    # As a function, since a plain condition is not adapted to an alias in an ON clause.
    return with_loader_criteria(
        model, lambda rows: is_in(rows, names), include_aliases=True, propagate_to_loaders=False
    )


@sa.event.listens_for(Session, "do_orm_execute")
def _narrow(query: ORMExecuteState) -> None:
    if query.is_select and not query.is_column_load and (sight := current_sight()) is not None:
        query.statement = query.statement.options(*_criteria(sight))

"""Trying a document on a copy of the named things, to find its plan or all of its faults."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from webapp.automation.configuration.document import Document, Entry
from webapp.automation.configuration.export import as_entry, may_read, readable_things
from webapp.automation.configuration.file_rules import NOT_SUPPLIED, FileRules
from webapp.automation.configuration.kinds import STORES, rank
from webapp.automation.configuration.memory_copy import on_a_copy, state_of_things
from webapp.automation.configuration.plan import Change, Plan, drop_uses, place_all
from webapp.automation.configuration.schema import MANAGED_BY
from webapp.core.changes import changes_between
from webapp.core.named.models import NamedThing
from webapp.core.named.schema import check_name
from webapp.core.named.uses import InUse, uses_of
from webapp.core.problems import Conflict, Forbidden, Invalid, Problem
from webapp.core.reading.fields import Schema, join, validate
from webapp.core.reading.secrets import NONE_STORED
from webapp.core.reading.shapes import are_the_same
from webapp.core.web.permissions import Actor
from webapp.resources.projects.store import projects


def validate_document(document: Document, by: Actor, prune: bool, rules: FileRules | None) -> Plan:
    """The plan is whole only if no fault has been added to the document."""
    with on_a_copy(by.sight):
        return _Validation(document, by, rules).run(prune)


class _Validation:
    def __init__(self, document: Document, by: Actor, rules: FileRules | None) -> None:
        self._document, self._by, self._rules = document, by, rules
        self._project = rules.project if rules else None
        self._plan = Plan(by, state_of_things())
        self._given: dict[str, Schema] = {}
        """By path, for the entries that differ from what is saved."""
        self._written: set[str] = set()
        self._failed: set[str] = set()

    def run(self, prune: bool) -> Plan:
        entries = sorted(self._document.entries, key=_order)
        # Rights go by what is there before anything changes.
        for entry in entries:
            if not entry.has_failed:
                with self._attempt(entry):
                    self._compare(entry)
        for entry, thing in self._left_out() if prune else []:
            with self._attempt(entry):
                entry.store.require_edit(thing, self._by)
                self._plan.deletions.append(Change(entry, "delete", _diff(entry, thing, None)))
        changing = [each for each in entries if each.path in self._given]
        drop_uses([*changing, *(each.entry for each in self._plan.deletions)])
        for entry in entries:
            if not entry.has_failed:
                with self._unless_by_a_failed_template(entry), self._attempt(entry):
                    (self._save if entry.path in self._given else self._check_again)(entry)
            with self._attempt(entry):
                self._refuse_clear_secrets(entry)
        for change in self._plan.saves:
            with self._attempt(change.entry):
                self._check_handing_over(change.entry)
        place_all(self._plan, self._attempt)
        for change in self._plan.deletions:
            with self._attempt(change.entry):
                self._remove(change.entry)
        self._tidy_faults()
        return self._plan

    @contextmanager
    def _attempt(self, entry: Entry) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            entry.has_failed = True
            self._failed.add(entry.path)
            self._document.add_problem(entry.field, problem)

    @contextmanager
    def _unless_by_a_failed_template(self, entry: Entry) -> Iterator[None]:
        """Launches of it are checked against its old version, so their faults may be none."""
        given = self._given.get(entry.path)
        body = given.as_given() if given and self._failed else {}
        steps = enumerate(body.get("steps") or [])
        launches = {entry.field: body} | {
            join(entry.field, "steps", index): step for index, step in steps
        }
        unsure = tuple(
            f"{field}."
            for field, launch in launches.items()
            if f"templates/{launch.get('template')}" in self._failed
        )
        faults = self._document.faults
        told = len(faults)
        yield
        faults[told:] = [each for each in faults[told:] if not f"{each.field}.".startswith(unsure)]

    def _compare(self, entry: Entry) -> None:
        store, by = entry.store, self._by
        check_name(entry.name)
        if self._rules:
            self._rules.check_entry(entry)
        thing = store.find(entry.name)
        is_comparable = thing and may_read(thing, by) and self._keeps_manager(entry, thing)
        # What is partly hidden may not be valid as it is seen.
        if (
            thing
            and is_comparable
            and not self._rules
            and _is_as(entry, entry.body, thing.visible_to_reader)
        ):
            return
        given = validate(store.schema, entry.body)
        if self._rules:
            body = self._rules.with_supplied_secrets(entry, given.as_given())
            given = validate(store.schema, body)
        if thing and is_comparable and self._is_unchanged(entry, given, thing):
            return
        if store.saved_at(entry.name):
            store.require_replace(entry.name, by, self._project)
        else:
            by.require_somewhere(store.edited_with)
        self._given[entry.path] = given

    def _keeps_manager(self, entry: Entry, thing: NamedThing) -> bool:
        if self._project:
            return self._project == thing.managed_by
        # As it is seen, or the answer would confirm a guess at a project's name.
        return entry.managed_by is None or entry.managed_by == thing.visible_manager

    def _is_unchanged(self, entry: Entry, given: Schema, thing: NamedThing) -> bool:
        if _is_as(entry, given.as_given(), thing.visible_to_reader):
            return True
        # For anybody else, the answer would confirm a guess at a secret.
        return entry.store.may_edit(thing, self._by) and _is_as(
            entry, entry.store.with_stored_secrets(given, thing), thing.with_secrets
        )

    def _left_out(self) -> list[tuple[Entry, NamedThing]]:
        """A project's things go only when its file drops them, or with the project."""
        listed = {each.path for each in self._document.entries}
        kinds = STORES if self._project else self._document.kinds
        unlisted = [
            (Entry(STORES[plural], thing.name, thing.masked), thing)
            for plural in kinds
            for thing in readable_things(STORES[plural], self._by)
            if thing.path not in listed
        ]
        managers = {self._project}
        while more := {
            thing.name
            for entry, thing in unlisted
            if entry.store is projects
            and thing.managed_by in managers
            and thing.name not in managers
        }:
            managers |= more
        going = (pair for pair in unlisted if pair[1].managed_by in managers)
        return sorted(going, key=lambda pair: _order(pair[0]), reverse=True)

    def _save(self, entry: Entry) -> None:
        store, before = entry.store, entry.store.find(entry.name)
        checked = store.check_body(entry.name, self._given[entry.path], self._by)
        checked.columns[MANAGED_BY] = self._project or entry.managed_by
        old = _Snapshot(before) if before else None
        thing = store.write(entry.name, checked, self._by)
        diff = _diff(entry, old, thing)
        change = Change(entry, "replace" if before else "create", diff, checked, thing.id)
        self._plan.saves.append(change)
        self._written.add(entry.path)

    def _remove(self, entry: Entry) -> None:
        try:
            entry.store.remove(entry.name, self._by)
        except InUse as problem:
            raise Conflict(f"It is left out, so it would be deleted. {problem.detail}") from None

    def _check_again(self, entry: Entry) -> None:
        """An entry that stays as it is must still work with what the document changes."""
        store = entry.store
        if self._written.isdisjoint(uses_of(entry.path)):
            return
        if (thing := store.find(entry.name)) and store.may_edit(thing, self._by):
            with suppress(Forbidden):  # It needs no right, as nothing is saved.
                store.check(entry.name, validate(store.schema, thing.with_secrets), self._by)

    def _refuse_clear_secrets(self, entry: Entry) -> None:
        # Which answers are secret is for their template to say, and that may be what is wrong.
        if self._rules is None or (entry.has_failed and {"template", "steps"} & entry.body.keys()):
            return
        self._rules.refuse_clear_secrets(entry, validate(entry.store.schema, entry.body).as_given())

    def _check_handing_over(self, entry: Entry) -> None:
        if self._project or not entry.managed_by:
            return
        if not projects.body_of(entry.managed_by, MANAGED_BY).config:
            raise Invalid(MANAGED_BY, f"The project {entry.managed_by} has no `config`.")
        if entry.store.plural == "environments" or entry.store.is_fixed(entry.name):
            raise Invalid(MANAGED_BY, "No project can manage this.")
        if entry.path == projects.path(entry.managed_by):
            raise Invalid(MANAGED_BY, "A project cannot manage itself.")

    def _tidy_faults(self) -> None:
        """Drop "not found" errors for entries that have already failed."""
        document = self._document
        failed = (each for each in document.entries if each.has_failed)
        echoes = tuple(each.store.no_such(each.name) + " " for each in failed)
        document.faults[:] = [
            fault._replace(message=NOT_SUPPLIED)
            if self._project and fault.message == NONE_STORED
            else fault
            for fault in document.faults
            if not f"{fault.message} ".startswith(echoes)
        ] or document.faults


class _Snapshot:
    """A thing as it was before its row changed."""

    def __init__(self, thing: NamedThing) -> None:
        self.with_secrets, self.masked = thing.with_secrets, thing.masked
        self.managed_by = thing.managed_by


def _order(entry: Entry) -> tuple[tuple[int, bool], str]:
    return rank(entry.store.plural, entry.body), entry.name


def _is_as(entry: Entry, one: dict[str, Any], other: dict[str, Any]) -> bool:
    return are_the_same(as_entry(entry.store, one), as_entry(entry.store, other))


def _diff(entry: Entry, *versions: NamedThing | _Snapshot | None) -> dict[str, Any]:
    old, new = versions
    handed_over = {MANAGED_BY: new.managed_by} if old and new and not old.managed_by else {}
    bodies = [as_entry(entry.store, each.with_secrets) if each else {} for each in versions]
    shown = [as_entry(entry.store, each.masked) if each else {} for each in versions]
    return changes_between({}, handed_over) | changes_between(*bodies, *shown)

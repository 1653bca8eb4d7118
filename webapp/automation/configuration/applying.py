"""Making the named things what a document says, wholly or not at all."""

from collections.abc import Callable
from typing import Any

from webapp.automation.configuration.document import Document, whole_documents
from webapp.automation.configuration.file_rules import FileRules
from webapp.automation.configuration.plan import Plan
from webapp.automation.configuration.validation import validate_document
from webapp.core.problems import Problem, Unavailable
from webapp.core.storage.database import db, lock_for_writing
from webapp.core.web.canceled_by_save import canceled_by_save
from webapp.core.web.permissions import Actor

_TRIES = 5


def plan_for(document: Document, by: Actor, prune: bool, rules: FileRules | None = None) -> Plan:
    """Check everything, and change nothing."""
    document = document.copy()
    plan = whole_documents.run(validate_document, document, by, prune, rules)
    for change in plan.saves:
        try:
            warnings = [*change.checked.warnings, *change.checked.trial()]
        except Problem as problem:
            document.add_problem(change.entry.field, problem)
        else:
            plan.warnings += [document.sentence(change.entry.field, each) for each in warnings]
    if document.faults:
        raise document.refusal()
    return plan


def apply(
    document: Document,
    by: Actor,
    prune: bool,
    rules: FileRules | None = None,
    on_writing: Callable[[Plan], None] = lambda _plan: None,
    **details: Any,
) -> Plan:
    """`on_writing` is called under the write lock, and may refuse. `details` are for the audit."""
    for _ in range(_TRIES):
        plan = plan_for(document, by, prune, rules)
        try:
            lock_for_writing()
            if is_current := plan.still_holds():
                on_writing(plan)
                plan.carry_out(**details)
                plan.warnings += canceled_by_save(by)
                db.session.commit()
        finally:
            db.session.rollback()
        if is_current:
            for each in plan.deletions:
                each.entry.store.clean_up_after(each.entry.name)
            return plan
    raise Unavailable("Others keep saving things, so nothing was changed. Try again.")

"""The saved environments."""

import sqlalchemy as sa

from webapp.accounts.environments.models import Environment
from webapp.accounts.environments.schema import GROUP_MARK, EnvironmentIn
from webapp.accounts.models import User
from webapp.accounts.sandbox_need import admit_to_team
from webapp.core.named.placement import ENVIRONMENTS
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.problems import suggestion
from webapp.core.reading.fields import validate
from webapp.core.storage.database import db
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.permissions import Actor, Permission

_MOST_WARNINGS = 10


def rules_of(name: str | None) -> EnvironmentIn:
    """Outside of all environments, and in a deleted one, the defaults hold."""
    with seeing_everything():
        named = sa.select(Environment.masked).where(Environment.name == name)
        return validate(EnvironmentIn, (db.session.scalar(named) if name else None) or {})


def use_environment(name: str | None) -> list[str]:
    """What a thing with this `environment` uses."""
    if name is None:
        return []
    environments.body_of(name, "environment")
    return [environments.path(name)]


def _check(name: str, given: EnvironmentIn, _by: Actor) -> CheckResult:
    users = set(db.session.scalars(sa.select(User.name)))
    named = {each for each in (*given.members, *given.approvers) if each[0] != GROUP_MARK}
    warnings = [
        f"There is no user named {each} yet. A group is written @{each}.{suggestion(each, users)}"
        for each in sorted(named - users)[:_MOST_WARNINGS]
    ]
    if given.frozen and not given.freeze:
        warnings.append("The end of the freeze has passed, so nothing is frozen.")
    trial = list if environments.saved_at(name) else admit_to_team
    return CheckResult(masked=given.model_dump(mode="json"), warnings=warnings, trial=trial)


environments: NamedThingStore[Environment, EnvironmentIn] = NamedThingStore(
    ENVIRONMENTS,
    "environment",
    Environment,
    EnvironmentIn,
    lambda body, _change: body,
    _check,
    edited_with=Permission.MANAGE_ENVIRONMENTS,
)

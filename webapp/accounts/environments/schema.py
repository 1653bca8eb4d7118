"""What an environment holds."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from webapp.core.named.schema import ThingIn
from webapp.core.reading.fields import UP_TO_10_000, Line, Moment, Names, Schema
from webapp.core.storage.database import now
from webapp.core.web.permissions import Role
from webapp.rundir.events import timestamp

GROUP_MARK = "@"
_DAY = 24 * 60 * 60
LONGEST_TIMEOUT = 366 * _DAY


class Freeze(Schema):
    reason: Line = Field(description="Shown to whoever tries to launch.")
    until: Moment | None = Field(None, description="By default it lasts until it is removed.")


class EnvironmentIn(ThingIn):
    members: Annotated[dict[Line, Role], UP_TO_10_000] = Field(
        {}, description="Users and `@groups`, each with its role here. The highest wins."
    )
    approvers: Names = Field(
        [], description="Users and `@groups`. If there are any, each run here waits for one."
    )
    approval_timeout: Annotated[int, Field(ge=1, le=LONGEST_TIMEOUT)] = Field(
        _DAY, description="Seconds for which a run may wait, and a dry run may be applied."
    )
    dry_run_first: bool = Field(
        False, description="A template's launch is a dry run, whose apply waits for approval."
    )
    frozen: Freeze | None = Field(None, description="Only dry runs start.")

    @property
    def patience(self) -> timedelta:
        return timedelta(seconds=self.approval_timeout)

    @property
    def freeze(self) -> Freeze | None:
        """The one that is in force now."""
        is_over = self.frozen and self.frozen.until and self.frozen.until <= now()
        return None if is_over else self.frozen

    def why_frozen(self, name: str | None) -> str | None:
        if (freeze := self.freeze) is None:
            return None
        until = f" until {timestamp(freeze.until)}" if freeze.until else ""
        return f"The environment {name} is frozen{until}: {freeze.reason}"

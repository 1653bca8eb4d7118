"""Warning of the schedules that a change to a template's survey stops."""

import sqlalchemy as sa

from webapp.automation.schedules.models import Schedule
from webapp.automation.templates import signals
from webapp.automation.templates.survey import Question, check_answers
from webapp.core.named.models import Use
from webapp.core.problems import Invalid
from webapp.core.storage.database import db

_MOST_NAMED = 10


def _stopped_schedules(template: str, survey: list[Question]) -> list[str]:
    launching = sa.select(Schedule.name, Schedule.with_secrets).order_by(Schedule.name)
    users = sa.select(Use.user).where(Use.used == f"templates/{template}")
    launching = launching.where(("schedules/" + Schedule.name).in_(users))
    asked, warnings = {question.name for question in survey}, []
    for name, body in db.session.execute(launching).all():
        try:
            check_answers(survey, body.get("extra_vars", {}))
        except Invalid as problem:
            faults = ((field.removeprefix("extra_vars."), why) for field, why in problem.errors)
            causes = " ".join(
                f"{variable}: {why}" if variable in asked else f"{variable} is no longer asked for."
                for variable, why in faults
            )
            warnings.append(f"The schedule {name} cannot launch this until it is edited. {causes}")
    if (more := len(warnings) - _MOST_NAMED) > 0:
        return [*warnings[:_MOST_NAMED], f"The same goes for {more} more of its schedules."]
    return warnings


signals.template_checked.connect(_stopped_schedules)

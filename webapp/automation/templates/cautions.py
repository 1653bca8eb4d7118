"""What will probably not work in a template, though it can be saved."""

from webapp.automation.templates.models import Template
from webapp.automation.templates.schema import WEBHOOK_ANSWERS, TemplateIn
from webapp.automation.templates.survey import QuestionType
from webapp.core.reading.fields import words
from webapp.resources.projects.missing import warn_of_missing
from webapp.resources.projects.store import projects
from webapp.runs.request import RunRequest

_TAKE_TEXT = (QuestionType.TEXT, QuestionType.TEXTAREA, QuestionType.SECRET, QuestionType.CHOICE)


def missing_paths(run: RunRequest, project: str | None) -> list[str]:
    wanted = {
        "playbook": words(run.playbook),
        "inventory": words(run.inventory_paths),
        "file of variables": words(run.vars_files),
    }
    if not (project and any(wanted.values())):
        return []
    if run.directory:
        return []  # The project's files are listed only from its own folder.
    if run.ref not in (None, projects.body_of(project, "project").ref):
        return [f"The paths were not checked, because `{run.ref}` is not the project's own branch."]
    return [
        warning
        for kind, paths in wanted.items()
        if paths
        for warning in warn_of_missing(project, kind, paths)
    ]


def unanswered_by_pushes(given: TemplateIn, before: Template | None) -> list[str]:
    if not given.webhook:
        return []
    kinds = {each.name: each.type for each in given.survey}
    had = {each["name"] for each in before.shown.get("survey", [])} if before else set()
    gone = [
        f"The webhook no longer passes {name} to the run. A push answers only that name."
        for name in WEBHOOK_ANSWERS
        if name in had and name not in kinds
    ]
    return gone + [
        f"The webhook will refuse every push, because a push answers {name} with text."
        for name in WEBHOOK_ANSWERS
        if name in kinds and kinds[name] not in _TAKE_TEXT
    ]

"""Applying a project's `config` file at a sync, and before a push launches anything."""

from collections.abc import Callable

from webapp.automation.configuration.from_project import (
    apply_fetched,
    fetch_and_apply,
)
from webapp.automation.webhooks.push import Push
from webapp.automation.webhooks.signals import push_arrived
from webapp.resources.projects.config import ConfigState, projects_with_config
from webapp.resources.projects.models import Project
from webapp.resources.projects.sync import project_synced


def _apply_pushed(_template: str, read: Callable[[], list[Push]]) -> None:
    if configured := projects_with_config():
        pushes = read()
        for name in [p.name for p in configured if any(_may_move(p, each) for each in pushes)]:
            fetch_and_apply(name)


def _may_move(project: Project, push: Push) -> bool:
    url, ref = project.masked.get("git_url"), project.masked.get("ref", "HEAD")
    if not (url and push.is_to(url)) or push.commit == ConfigState.of(project).commit:
        return False
    if ref == "HEAD":
        return not push.is_tag and push.default_branch in (None, push.name)
    return ref in (push.ref, push.name)


project_synced.connect(apply_fetched)
push_arrived.connect(_apply_pushed)

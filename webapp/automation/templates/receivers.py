"""Naming what will lose its way into hosts and repositories when the sandbox comes on."""

import re
from collections.abc import Iterator
from contextlib import suppress

from webapp.accounts.sandbox_need import sandbox_coming
from webapp.automation.templates.planning import plan_template
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.store import templates
from webapp.common.git_urls import transport_of
from webapp.core.problems import Problem
from webapp.core.reading.fields import words
from webapp.resources.projects.resolve import resolve_project
from webapp.resources.projects.store import projects
from webapp.rundir.job import Job

_MOST_NAMED = 50
_KEY_FILE = re.compile(r"private_key_file|IdentityFile")
_NEEDS_NO_KEY = re.compile(r"""ansible_(ssh_)?pass|ansible_connection["'\s:=]+(?!ssh|paramiko)\w""")


def _warn_of_own_keys(_sender: None) -> list[str]:
    advice = "so they may rely on the account's own SSH keys. Give each a credential"
    found = {"templates": _templates_without_key(), "git projects": _projects_without_key()}
    return [
        f"These {kind} have no key of their own, {advice}: {_listed(names)}."
        for kind, each in found.items()
        if (names := list(each))
    ]


def _templates_without_key() -> Iterator[str]:
    for name in templates.names():
        with suppress(Problem):  # It is a pipeline, or cannot run as it is.
            template = templates.body_of(name, "")
            choices = [{"inventory": each} for each in template.inventories] or [{}]
            jobs = (plan_template(template, {}, fields)[1].job for fields in choices)
            if any(_may_use_own_keys(template, job) for job in jobs):
                yield name


def _may_use_own_keys(template: TemplateIn, job: Job) -> bool:
    """An inventory in a project is not read for this."""
    request = template.request
    text = "\n".join(job.files.get(name, "") for name in job.inventories)
    if _KEY_FILE.search(text):
        return True
    is_local = request.connection == "local" or words(request.hosts) == ["localhost"]
    if is_local or not (job.inventories or job.project) or _NEEDS_NO_KEY.search(text):
        return False
    of_all, of_hosts = (job.run_login, job.inventory_login), job.host_logins.values()
    if any(each.ssh_key or each.password for each in of_all):
        return False
    return not (of_hosts and all(each.ssh_key or each.password for each in of_hosts))


def _projects_without_key() -> Iterator[str]:
    for name in projects.names():
        with suppress(Problem):
            source = resolve_project(name).source
            if transport_of(source.git_url or "") == "ssh" and not source.login.ssh_key:
                yield name


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


sandbox_coming.connect(_warn_of_own_keys)

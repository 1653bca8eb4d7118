"""Giving a run the passwords of its projects, as it starts."""

import secrets

import sqlalchemy as sa

from webapp.core.storage.database import db
from webapp.resources.projects.folders import DEFAULT
from webapp.rundir.job import Job, PasswordPlace
from webapp.rundir.layout import INVENTORY_PROJECT, PROJECT, REQUIREMENTS
from webapp.runs.passwords.models import GeneratedPassword, PasswordSeed


def lend_passwords(job: Job, project: str | None, inventory: str | None) -> None:
    """`project` and `inventory` are the saved ones that the run names."""
    job.password_places = _places(job, project or DEFAULT, inventory)
    scope = job.environment or ""
    for name in {each.project for each in job.password_places}:
        mine = {"project": name, "scope": scope}
        kept = sa.select(GeneratedPassword.path, GeneratedPassword.content).filter_by(**mine)
        job.passwords[name] = dict(db.session.execute(kept).tuples().all())
        job.secrets += map(password_in, job.passwords[name].values())
        if not (seed := db.session.scalar(sa.select(PasswordSeed.seed).filter_by(**mine))):
            db.session.add(PasswordSeed(**mine, seed=(seed := secrets.token_hex(32))))
            db.session.commit()
        job.password_seeds[name] = seed


def password_in(content: str) -> str:
    """Ansible writes the salt after it, if the lookup has `encrypt`."""
    return content.rstrip().partition(" salt=")[0]


def _places(job: Job, project: str, inventory: str | None) -> list[PasswordPlace]:
    own = {PROJECT: project}
    if job.inventory_project:
        own[INVENTORY_PROJECT] = job.inventory_project.name
    # A saved inventory's text is in no project, and has one folder whichever playbook runs.
    of_inventory = f"(inventory {inventory})/" if inventory else "(inventory)/"
    return [
        *(PasswordPlace(part, name, "") for part, name in own.items()),
        *(PasswordPlace(f"{REQUIREMENTS}/{k}", name, "(requirements)/") for k, name in own.items()),
        PasswordPlace("inventories", DEFAULT if inventory else project, of_inventory),
        PasswordPlace(".", project, "(run)/"),
        PasswordPlace("/", project, "(server)/"),
    ]

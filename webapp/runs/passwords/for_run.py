"""Giving a run the passwords of its projects, as it starts."""

import secrets

import sqlalchemy as sa

from webapp.common.generated_passwords import password_in
from webapp.core.storage.database import db
from webapp.resources.projects.folders import DEFAULT
from webapp.rundir.job import Job, PasswordPlace, Passwords
from webapp.rundir.layout import INVENTORY_PROJECT, PROJECT, REQUIREMENTS
from webapp.runs.passwords.models import GeneratedPassword, PasswordSeed


def lend_passwords(job: Job, project: str | None, inventory: str | None) -> None:
    """`project` and `inventory` are the saved ones that the run names."""
    job.password_places = _places(job, project or DEFAULT, inventory)
    scope = job.environment or ""
    for name in {each.project for each in job.password_places}:
        mine = {"project": name, "scope": scope}
        own = job.passwords[name] = Passwords()
        for each in db.session.scalars(sa.select(GeneratedPassword).filter_by(project=name)):
            if each.scope == scope:
                own.kept[each.path] = each.content
                own.in_use += [each.path] if each.used_with else []
            elif not each.scope:
                own.outside[each.path] = each.hosts if each.used_with else None
        job.secrets += map(password_in, own.kept.values())
        if not (seed := db.session.scalar(sa.select(PasswordSeed.seed).filter_by(**mine))):
            db.session.add(PasswordSeed(**mine, seed=(seed := secrets.token_hex(32))))
            db.session.commit()
        own.seed = seed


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

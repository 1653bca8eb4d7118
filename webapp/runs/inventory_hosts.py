"""A saved inventory's hosts and their variables, as Ansible finds them."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from webapp.core.problems import NotFound
from webapp.core.reading.fields import validate
from webapp.core.storage.database import db, now
from webapp.resources.inventories.models import HostList, Inventory
from webapp.resources.inventories.store import inventories
from webapp.runs.plan import plan_run
from webapp.runs.preview import Preview, preview_job
from webapp.runs.request import RunRequest, exactly


def inventory_hosts(name: str, pattern: str) -> dict[str, list[str]]:
    began, hosts = now(), _ask(name, pattern).hosts
    if pattern == "all" and hosts and (saved := inventories.find(name)):
        db.session.merge(HostList(inventory_id=saved.id, hosts=hosts, listed_at=began))
        db.session.commit()
    return hosts


def last_good_list(inventory: Inventory) -> HostList | None:
    """Only for showing. One from before the last save may be of other hosts."""
    own = sa.select(HostList).filter_by(inventory_id=inventory.id)
    return db.session.scalar(own.where(HostList.listed_at > inventory.updated_at))


def variables_of(name: str, host: str) -> tuple[list[str], dict[str, Any]]:
    """With its groups."""
    found = _ask(name, exactly(host), with_variables=True)
    if list(found.hosts) != [host]:
        raise NotFound(f"The inventory {name} has no host {host[:200]}.")
    return found.hosts[host], (found.variables or {})


def _ask(name: str, pattern: str, with_variables: bool = False) -> Preview:
    (environment,) = inventories.get(name).environments
    request = validate(RunRequest, {"module": "ping", "hosts": pattern, "inventory": name})
    job = plan_run(request).job
    return preview_job(
        replace(job, environment=environment or None, previews_variables=with_variables)
    )

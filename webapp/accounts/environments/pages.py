import sqlalchemy as sa
from flask import Blueprint, render_template

from webapp.accounts.environments import edit_form
from webapp.accounts.environments.models import Environment
from webapp.accounts.environments.schema import EnvironmentIn, Freeze
from webapp.accounts.environments.store import environments, rules_of
from webapp.common.time_in_words import UNITS, time_in_words
from webapp.core.named.models import KINDS, NamedThing
from webapp.core.named.page_routes import add_pages
from webapp.core.reading.fields import validate
from webapp.core.storage.database import db
from webapp.core.web.permissions import Permission, current_actor, requires

pages = Blueprint("environments", __name__)


@pages.app_template_global()
def environments_to_edit_in() -> list[str]:
    names = db.session.scalars(sa.select(Environment.name).order_by(Environment.name))
    return [name for name in names if current_actor().can(Permission.EDIT_THINGS, name)]


@pages.app_template_global()
def freezes() -> dict[str, Freeze]:
    """Those in force, by the name of each environment that the reader may see."""
    saved = db.session.execute(sa.select(Environment.name, Environment.masked))
    frozen = {name: validate(EnvironmentIn, shown) for name, shown in saved if shown["frozen"]}
    return {name: rules.freeze for name, rules in frozen.items() if rules.freeze}


add_pages(
    pages,
    environments,
    edit_form,
    context=lambda: {"units": list(UNITS)},
    new=lambda: {"approval_timeout": 1, "unit": "days"},
    read=Permission.READ_ENVIRONMENTS,
    after_saving=".show",
)


@pages.get("/environments/<name>/about")
@requires(Permission.READ_ENVIRONMENTS)
def show(name: str) -> str:
    environment, rules = environments.get(name), rules_of(name)
    return render_template(
        "accounts/environments/show.html",
        environment=environment,
        rules=rules,
        timeout=time_in_words(rules.approval_timeout),
        things={
            plural: _things_in(name, KINDS[plural])
            for plural in ("templates", "inventories", "credentials")
        },
    )


def _things_in(environment: str, model: type[NamedThing]) -> list[str]:
    placed = db.session.execute(sa.select(model.name, model.environments).order_by(model.name))
    return [name for name, where in placed if environment in where]

"""What lends the server's own account to a run, and so is for admins alone.

That is a key's file, and a template with `sandbox: false` with all that it uses.
"""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from playdeck.formats.text import tidy
from webapp.common.masking import MASK
from webapp.common.private_keys import is_path
from webapp.core.named.models import KINDS
from webapp.core.named.placement import ENVIRONMENTS
from webapp.core.named.uses import in_words, with_all_they_use
from webapp.core.problems import Conflict, Forbidden
from webapp.core.reading import secrets
from webapp.core.reading.fields import join
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.core.web.permissions import Actor

_KEY_FIELDS = ("ssh_key", "ssh_certificate")
_HOLDING_VARIABLES = ("extra_vars", "secret_vars", "steps", "config_secrets")


def key_file_in(mapper: secrets.Mapper, body: dict[str, Any]) -> str | None:
    """The first field that names one. Without the sandbox, any run can read such a file anyway."""
    if settings().sandbox is False:
        return None
    for place, values in secrets.find(mapper, body).items():
        top = place[1] if place[0] == "run" else place[0]
        if place[-1] in _KEY_FIELDS and top not in _HOLDING_VARIABLES:
            texts = (tidy(str(each)).strip() for each in values)
            if any(is_path(each) and each != MASK for each in texts):
                return join(*place)
    return None


def refuse_key_files(mapper: secrets.Mapper, body: dict[str, Any], by: Actor) -> None:
    if not by.is_admin and (field := key_file_in(mapper, body)):
        raise Forbidden(
            f"Only an admin names a key's file on the server, as `{field}` does. Give the key's "
            "text, or use a credential that an admin has saved."
        )


def refuse_editors_things(used: Iterable[str]) -> None:
    """For a run with `sandbox: false`. An inventory's variables are code, too."""
    for path in sorted(with_all_they_use(used)) if settings().sandbox is not False else ():
        plural, _, name = path.partition("/")
        things = KINDS[plural].__table__.c
        by_another = sa.select(things.name).where(things.name == name, ~things.saved_by_admin)
        if plural != ENVIRONMENTS and db.session.scalar(by_another):
            raise Conflict(
                f"This has `sandbox: false`, and an editor last saved {in_words(path)}. An admin "
                "must read that, and save it again."
            )


def serves_unsandboxed(path: str) -> bool:
    templates = KINDS["templates"].__table__.c
    is_let_out = sa.func.json_extract(templates.shown, "$.run.sandbox") == 0
    names = db.session.scalars(sa.select(templates.name).where(is_let_out))
    return path in with_all_they_use(f"templates/{name}" for name in names)

"""What a project's `config` file may not have, and how it gets its secrets."""

from dataclasses import dataclass
from typing import Any

from playdeck.formats.vaulted import VAULT_KEY, is_marked
from webapp.automation.configuration.document import Entry
from webapp.automation.configuration.schema import MANAGED_BY
from webapp.common.masking import MASK
from webapp.common.private_keys import is_path
from webapp.core.problems import FieldError, Invalid
from webapp.core.reading import secrets
from webapp.core.reading.fields import join
from webapp.core.reading.passwords import is_reference

NOT_SUPPLIED = "Supply this secret in the project's `config_secrets`, under this path."
_IN_CLEAR = (
    "A project's file cannot hold a secret in clear. Give a reference to a store or a vaulted "
    f"value where one fits. Or write '{MASK}', and supply it in the project's `config_secrets`."
)
_MAY_BE_A_PATH = ("ssh_key", "ssh_certificate")


@dataclass(frozen=True)
class FileRules:
    project: str
    supplied: dict[str, str]
    """The project's `config_secrets`."""

    def check_entry(self, entry: Entry) -> None:
        if entry.store.plural == "environments":
            raise Invalid("", "A project's file cannot define an environment. An admin saves it.")
        if entry.path == f"projects/{self.project}":
            raise Invalid("", "A project's file cannot define that project itself. Leave it out.")
        if entry.store.plural == "projects" and entry.body.get("path"):
            raise Invalid("path", "A project's file cannot define a folder project. Use `git_url`.")
        if entry.managed_by not in (None, self.project):
            raise Invalid(MANAGED_BY, f"All in this file is managed by {self.project}.")

    def with_supplied_secrets(self, entry: Entry, body: dict[str, Any]) -> dict[str, Any]:
        def supply(place: secrets.Place, secret: Any) -> Any:
            return self.supplied.get(join(entry.field, *place), MASK) if secret == MASK else secret

        return entry.store.map_secrets(body, supply)

    def refuse_clear_secrets(self, entry: Entry, body: dict[str, Any]) -> None:
        clear = [
            FieldError(join(*place), _IN_CLEAR)
            for place, found in secrets.find(entry.store.map_secrets, body).items()
            if not all(_gives_nothing_away(place, each) for each in found)
        ]
        if clear:
            raise Invalid.of(clear)


def _gives_nothing_away(place: secrets.Place, secret: Any) -> bool:
    if secret in (MASK, "", None) or (is_marked(secret) and VAULT_KEY in secret):
        return True
    if place[-1] in _MAY_BE_A_PATH and not {"env", "secret_vars", "extra_vars"} & {*place}:
        return isinstance(secret, str) and is_path(secret)
    return place[:2] == ("run", "extra_vars") and is_reference(secret)

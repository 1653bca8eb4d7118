"""The saved credentials."""

from webapp.accounts.environments.store import use_environment
from webapp.common.private_keys import fingerprint
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.problems import Invalid
from webapp.core.web.permissions import Actor
from webapp.resources.credentials.models import Credential
from webapp.resources.credentials.opening import open_credential
from webapp.resources.credentials.schema import SavedCredentialIn, map_credential
from webapp.rundir.deferred import PLACEHOLDER


def _check(name: str, given: SavedCredentialIn, _by: Actor) -> CheckResult:
    if not any(value for field, value in given.as_given().items() if field != "environment"):
        raise Invalid("", "The credential is empty. Give at least one field, such as `ssh_key`.")
    key = open_credential(given, "", f"Credential {name}").login.public_key
    known = fingerprint(key) if key and not PLACEHOLDER.fullmatch(key) else None
    return CheckResult(uses=use_environment(given.environment), masked={"fingerprint": known})


credentials = NamedThingStore(
    "credentials", "credential", Credential, SavedCredentialIn, map_credential, _check
)

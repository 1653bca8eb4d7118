"""The saved credentials."""

from webapp.common.private_keys import fingerprint
from webapp.core.named.store import CheckResult, NamedThingStore
from webapp.core.problems import Invalid
from webapp.core.web.permissions import Actor
from webapp.resources.credentials.models import Credential
from webapp.resources.credentials.opening import open_credential
from webapp.resources.credentials.schema import CredentialIn, map_credential
from webapp.rundir.deferred import PLACEHOLDER


def _check(name: str, given: CredentialIn, _by: Actor) -> CheckResult:
    if not any(given.as_given().values()):
        raise Invalid("", "The credential is empty. Give at least one field, such as `ssh_key`.")
    key = open_credential(given, "", f"Credential {name}").login.public_key
    known = fingerprint(key) if key and not PLACEHOLDER.fullmatch(key) else None
    return CheckResult(shown={"fingerprint": known})


credentials = NamedThingStore(
    "credentials", "credential", Credential, CredentialIn, map_credential, _check
)

"""Turning credentials, saved or given in place, into what a worker needs."""

from dataclasses import asdict, dataclass, field

from webapp.credentials.keys import KeyTrouble, fingerprint, open_key
from webapp.credentials.models import Credential
from webapp.credentials.schema import CredentialChoice, CredentialIn, map_credential
from webapp.named.shelf import Checked, Shelf
from webapp.problems import Invalid
from webapp.reading.fields import join
from webapp.rundir.job import Login
from webapp.web.permissions import Actor


@dataclass
class Access:
    """One or more credentials, opened and merged."""

    login: Login = field(default_factory=Login)
    vault_passwords: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)

    def __or__(self, later: "Access") -> "Access":
        given = {name: value for name, value in asdict(later.login).items() if value}
        return Access(
            Login(**asdict(self.login) | given),
            self.vault_passwords | later.vault_passwords,
            self.env | later.env,
            self.secrets + later.secrets,
            self.uses + later.uses,
        )


def resolve(choice: CredentialChoice | None, place: str, owner: str = "The credential") -> Access:
    """`place` is the request field that holds the choice; `owner` starts an error's sentence."""
    if choice is None:
        return Access()
    if isinstance(choice, CredentialIn):
        return _open(choice, place, owner)
    if isinstance(choice, str):
        saved = credentials.body_of(choice, place)
        try:
            access = _open(saved, "", f"Credential {choice}")
        except Invalid as problem:
            raise Invalid(place, problem.errors[0].message) from None
        access.uses.append(credentials.path(choice))
        return access
    merged = Access()
    for index, each in enumerate(choice):
        merged |= resolve(each, join(place, index), owner)
    return merged


def _open(given: CredentialIn, place: str, owner: str) -> Access:
    password, key = given.password, None
    if given.ssh_key:
        try:
            key = open_key(given.ssh_key, given.passphrase or password)
        except KeyTrouble as trouble:
            raise Invalid(join(place, trouble.field), f"{owner}: {trouble}") from None
        if key.was_encrypted and not given.passphrase:
            password = None  # It was the passphrase, and no host should be offered that.
    login = Login(
        username=given.username,
        password=password,
        ssh_key=key.private if key else None,
        public_key=key.public if key else None,
        become_method=given.become_method,
        become_user=given.become_user,
        become_password=given.become_password,
    )
    secrets = [given.password, given.passphrase, given.become_password]
    secrets += [given.ssh_key] if "PRIVATE KEY" in (given.ssh_key or "") else []
    secrets += [*given.vault_passwords.values(), *given.env.values()]
    return Access(login, given.vault_passwords, given.env, [each for each in secrets if each])


def _check(name: str, given: CredentialIn, _by: Actor) -> Checked:
    if not any(given.as_given().values()):
        raise Invalid("", "The credential is empty. Give at least one field, such as `ssh_key`.")
    key = _open(given, "", f"Credential {name}").login.public_key
    return Checked(shown={"fingerprint": fingerprint(key) if key else None})


credentials = Shelf("credentials", "credential", Credential, CredentialIn, map_credential, _check)

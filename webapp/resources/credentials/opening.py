"""Opening one credential: its login, and the secrets to mask."""

from dataclasses import asdict, dataclass, field

from webapp.core.problems import Invalid
from webapp.core.reading.fields import join
from webapp.resources.credentials.keys import KeyTrouble, open_key
from webapp.resources.credentials.schema import CredentialIn
from webapp.rundir.job import Login


@dataclass
class ResolvedCredential:
    """One or more credentials, opened and merged."""

    login: Login = field(default_factory=Login)
    vault_passwords: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)

    def __or__(self, later: "ResolvedCredential") -> "ResolvedCredential":
        given = {name: value for name, value in asdict(later.login).items() if value}
        return ResolvedCredential(
            Login(**asdict(self.login) | given),
            self.vault_passwords | later.vault_passwords,
            self.env | later.env,
            self.secrets + later.secrets,
            self.uses + later.uses,
        )


def open_credential(given: CredentialIn, place: str, owner: str) -> ResolvedCredential:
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
    return ResolvedCredential(
        login, given.vault_passwords, given.env, [each for each in secrets if each]
    )

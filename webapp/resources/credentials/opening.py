"""Opening one credential: its login, and the secrets to mask."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from playdeck.formats.text import tidy
from webapp.common.private_keys import KeyTrouble, OpenKey, as_pem, is_path, open_pem
from webapp.common.ssh_certificates import read_certificate
from webapp.core.problems import Invalid
from webapp.core.reading.fields import join
from webapp.core.reading.secrets import texts_of
from webapp.core.reading.text import read_text
from webapp.core.settings import settings
from webapp.core.storage.off_loop import off_loop
from webapp.resources.credentials.schema import (
    SECRET_FIELDS,
    CredentialIn,
    Reference,
    secret_options,
)
from webapp.rundir.deferred import Deferred, LockedKey, Lookup, placeholder_for, public_half
from webapp.rundir.job import Login

_LARGEST_FILE = 64 << 10


@dataclass
class ResolvedCredential:
    """One or more credentials, opened and merged."""

    login: Login = field(default_factory=Login)
    vault_passwords: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)
    deferred: Deferred = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    def __or__(self, later: "ResolvedCredential") -> "ResolvedCredential":
        given = {name: value for name, value in vars(later.login).items() if value}
        if self.login.public_key and later.login.public_key not in (None, self.login.public_key):
            given["certificate"] = later.login.certificate  # The earlier one goes with its key.
        return ResolvedCredential(
            Login(**vars(self.login) | given),
            self.vault_passwords | later.vault_passwords,
            self.env | later.env,
            self.secrets + later.secrets,
            self.uses + later.uses,
            self.deferred | later.deferred,
            self.variables | later.variables,
            {name: text for name, text in self.files.items() if name not in later.env}
            | later.files,
        )


def open_credential(
    given: CredentialIn, place: str, owner: str, is_admins: bool = False
) -> ResolvedCredential:
    """`place` is the request field that holds it; `owner` starts an error's sentence."""
    opened = ResolvedCredential()

    def text_of(secret: str | Reference, field: str, env: dict[str, str]) -> str:
        if isinstance(secret, str):
            return secret
        hidden = [*texts_of(secret_options(secret.options)), *literal_env.values()]
        lookup = Lookup(
            label=f"{owner}, `{field}`",
            lookup=secret.lookup,
            terms=secret.terms,
            options=secret.options,
            env=env,
            secrets=hidden,
            is_admins=is_admins,
        )
        opened.deferred[placeholder := placeholder_for(lookup)] = lookup
        return placeholder

    # The environment first: the other lookups may need it to get into their store.
    literal_env = {name: each for name, each in given.env.items() if isinstance(each, str)}
    opened.env = {name: text_of(v, f"env.{name}", literal_env) for name, v in given.env.items()}
    groups = [
        {
            name: text_of(v, f"{group}.{name}", opened.env)
            for name, v in getattr(given, group).items()
        }
        for group in ("vault_passwords", "vars", "files")
    ]
    opened.vault_passwords, opened.variables, opened.files = groups
    texts = {
        name: text_of(secret, name, opened.env)
        for name in SECRET_FIELDS
        if (secret := getattr(given, name))
    }
    opened.login = Login(
        username=given.username,
        password=texts.get("password"),
        become_method=given.become_method,
        become_user=given.become_user,
        become_password=texts.get("become_password"),
    )
    key, certificate = texts.pop("ssh_key", None), texts.pop("ssh_certificate", None)
    try:
        if key:
            _add_key(opened, key, texts.get("passphrase"), owner)
        opened.login.certificate = _certificate(opened, certificate, key)
    except KeyTrouble as trouble:
        raise Invalid(join(place, trouble.field), f"{owner}: {trouble}") from None
    secrets = [secret for each in (texts, opened.env, *groups) for secret in each.values()]
    secrets += [key] if key and "PRIVATE KEY" in key else []
    opened.secrets = [each for each in secrets if each and each not in opened.deferred]
    return opened


def _add_key(opened: ResolvedCredential, key: str, passphrase: str | None, owner: str) -> None:
    """Open the key now if that is possible, so that a wrong one is refused at once."""
    login, guess = opened.login, passphrase or opened.login.password
    if key not in opened.deferred:
        key = _key_text(key)
        try:
            found = _open_key(key, None if guess in opened.deferred else guess)
        except KeyTrouble as trouble:
            if trouble.field != "passphrase" or guess not in opened.deferred:
                raise
        else:
            login.ssh_key, login.public_key = found.private, found.public
            if found.was_encrypted and not passphrase:
                login.password = None  # It was the passphrase, and no host should be offered that.
            return
    locked = LockedKey(
        label=f"{owner}, `ssh_key`", key=key, passphrase=passphrase, password=login.password
    )
    login.ssh_key = placeholder_for(locked)
    login.public_key = public_half(login.ssh_key)
    opened.deferred[login.ssh_key] = locked


def _certificate(opened: ResolvedCredential, given: str | None, key: str | None) -> str | None:
    """The worker checks what cannot be checked until a secret store has answered."""
    if given in opened.deferred:
        return given
    public_key = None if opened.login.ssh_key in opened.deferred else opened.login.public_key
    if given:
        return _open_certificate(given, public_key)
    return _certificate_beside(key, public_key) if key and key not in opened.deferred else None


def _key_text(text_or_path: str) -> str:
    return _text(text_or_path, "ssh_key", "key")


def _open_key(text: str, passphrase: str | None) -> OpenKey:
    return _open_cached(as_pem(text), passphrase or None)


def _open_certificate(text_or_path: str, public_key: str | None) -> str:
    return read_certificate(_text(text_or_path, "ssh_certificate", "certificate"), public_key)


def _certificate_beside(key: str, public_key: str | None) -> str | None:
    """As ssh does, use KEY-cert.pub with a key's file, unless it is missing or does not fit."""
    if is_path(path := tidy(key).strip()):
        with suppress(KeyTrouble):
            return _open_certificate(f"{path}-cert.pub", public_key)
    return None


def _text(text_or_path: str, field: str, noun: str) -> str:
    text = tidy(text_or_path).strip()
    return _read_file(text, field, noun) if is_path(text) else text


def _read_file(name: str, field: str, noun: str) -> str:
    folders = settings().key_folders
    # The text is not repeated in messages: it may be a secret in the wrong field.
    path = Path(os.path.realpath(folders[0] / os.path.expanduser(name)))
    if not any(path.is_relative_to(folder) for folder in folders):
        raise KeyTrouble(
            f"the {noun} file is outside PLAYDECK_KEY_DIRS. Move it there, add its folder to that "
            f"setting, or send the {noun}'s text.",
            field,
        )
    if not os.path.isfile(path):
        message = f"this is neither a {noun}'s text nor the path of a file under PLAYDECK_KEY_DIRS."
        raise KeyTrouble(message, field)
    try:
        with path.open("rb") as file:
            return tidy(read_text(file.read(_LARGEST_FILE), field))
    except OSError as error:
        raise KeyTrouble(f"the {noun} file cannot be read: {error.strerror}.", field) from None
    except Invalid:
        raise KeyTrouble(f"the {noun} file is not text. Save it in OpenSSH form.", field) from None


@lru_cache(maxsize=256)
def _open_cached(pem: bytes, passphrase: str | None) -> OpenKey:
    # An encrypted key is slow to open on purpose, and the same ones come again and again.
    return off_loop(open_pem, pem, passphrase)

"""Putting looked-up secrets in the place of their placeholders, and taking them out again."""

import json
from typing import Any, cast

from webapp.common.masking import Reach, reach_of
from webapp.rundir.deferred import PLACEHOLDER, Deferred, LockedKey
from webapp.rundir.job import Job, Login, Source
from webapp.rundir.vocabulary import Reason
from webapp.worker import certificates
from webapp.worker.cannot_run import CannotRun

Values = dict[str, str]

_LONGEST_PASSWORD = 1024


def fill_in_source(source: Source, values: Values) -> None:
    label = source.deferred.get(source.login.password or "", {"label": ""})["label"]
    _fill_in_logins([source.login], source.deferred, values)
    if label and "\n" in (source.login.password or "").strip():
        raise CannotRun(Reason.BAD_CREDENTIAL, f"{label}: a token cannot hold a line break.")
    source.env, source.deferred = filled(source.env, values), {}


def fill_in_job(job: Job, values: Values) -> None:
    def as_in_json(found: Any) -> str:
        return json.dumps(values.get(found[0], found[0]))[1:-1]

    _fill_in_logins(job.logins, job.deferred, values)
    job.env, job.vault_passwords = filled(job.env, values), filled(job.vault_passwords, values)
    job.credential_files = filled(job.credential_files, values)
    for name in job.secret_files:  # A credential's variables, or an async poll's inventory.
        job.files[name] = PLACEHOLDER.sub(as_in_json, job.files[name])
    job.deferred = {}


def with_placeholders(value: Any, values: Values) -> Any:
    """For a JSON value that is to be stored, which a looked-up secret never is."""
    if isinstance(value, dict):
        return {key: with_placeholders(each, values) for key, each in value.items()}
    if isinstance(value, str):
        # The run's own come last. A poll does not look up those of its project's fetch.
        for placeholder, secret in reversed(values.items()):
            if value in (secret, secret.strip()):
                return placeholder
            if reach_of(secret) is Reach.ANYWHERE:
                value = value.replace(secret, placeholder)
    return value


def filled(secrets: dict[str, str], values: Values) -> dict[str, str]:
    return {name: values.get(each, each) for name, each in secrets.items()}


def _fill_in_logins(logins: list[Login], deferred: Deferred, values: Values) -> None:
    keys: dict[str, tuple[str, str, str | None]] = {}
    for login in logins:
        if (placeholder := login.ssh_key or "") in deferred:
            if placeholder not in keys:
                keys[placeholder] = _open(cast(LockedKey, deferred[placeholder]), values)
            login.ssh_key, login.public_key, used_as_passphrase = keys[placeholder]
            if login.password == used_as_passphrase:
                login.password = None
        if (placeholder := login.certificate or "") in deferred:
            label = deferred[placeholder]["label"]
            login.certificate = certificates.checked(values[placeholder], login, label)
        for field in ("password", "become_password"):
            if (placeholder := getattr(login, field)) in deferred:
                if len(values[placeholder]) > _LONGEST_PASSWORD:
                    message = f"a password has at most {_LONGEST_PASSWORD} characters."
                    label = deferred[placeholder]["label"]
                    raise CannotRun(Reason.BAD_CREDENTIAL, f"{label}: {message}")
                setattr(login, field, values[placeholder])


def _open(locked: LockedKey, values: Values) -> tuple[str, str, str | None]:
    """The private key, the public one, and the password if it served as the passphrase."""
    # Imported late: few runs need it, and the idle server should stay small.
    from webapp.common.private_keys import KeyTrouble, as_pem, open_pem

    guess = locked["passphrase"] or locked["password"]
    try:
        pem = as_pem(values.get(locked["key"], locked["key"]))
        key = open_pem(pem, guess and values.get(guess, guess))
    except KeyTrouble as trouble:
        raise CannotRun(Reason.BAD_CREDENTIAL, f"{locked['label']}: {trouble}") from None
    was_password = key.was_encrypted and not locked["passphrase"]
    return key.private, key.public, locked["password"] if was_password else None

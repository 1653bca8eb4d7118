"""What a credential holds, and which of it is secret."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from webapp.core.named.schema import ThingIn
from webapp.core.problems import Invalid
from webapp.core.reading.fields import Data, Line, LongLine, Schema, Typed
from webapp.core.reading.passwords import ListItem
from webapp.core.reading.secrets import Change, Place

SECRET_FIELDS = ("password", "ssh_key", "passphrase", "ssh_certificate", "become_password")
SECRET_OBJECTS = ("vault_passwords", "env", "vars", "files")
_SECRET_OPTION = re.compile(
    r"(?i)(.*_)?(token|password|passphrase|secret|secret_id|(secret|access|api)_key|jwt)"
)


def _digits_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("A secret cannot hold a NUL character.")
    return text


def _plugin_name(name: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*", name, re.ASCII):
        raise ValueError("Give only a lookup plugin's name, such as `file`.")
    return name


def _named_like(pattern: str, rule: str) -> AfterValidator:
    def check(values: dict[str, str]) -> dict[str, str]:
        for name in values:
            if not re.fullmatch(pattern, name, re.ASCII):
                raise ValueError(f"{name!r} cannot be used: {rule}.")
        return values

    return AfterValidator(check)


_Text = Annotated[str, BeforeValidator(_digits_as_text), AfterValidator(_without_nul)]
# Ansible hands a password to ssh in 16 kB of shared memory.
Password = Annotated[_Text, Field(max_length=1024), Typed.SECRET]
LongSecret = Annotated[_Text, Field(max_length=30_000), Typed.SECRET]
Word = Annotated[Line, Field(pattern=r"^[^\s-]")]
_IN_THE_ENVIRONMENT = _named_like(
    r"(?!PLAYDECK_)[A-Za-z_]\w{0,199}",
    "a name has letters, digits and _, and does not start with PLAYDECK_",
)


class Reference(Schema):
    """A secret that one of Ansible's lookup plugins reads when a run starts."""

    lookup: Annotated[Line, AfterValidator(_plugin_name)] = Field(
        description="Such as `file` or `community.hashi_vault.hashi_vault`."
    )
    terms: Annotated[list[LongLine], Field(max_length=100)] = []
    options: Data = Field({}, description="The plugin's options. They are never templated.")


class CredentialIn(ThingIn):
    read_only = ("fingerprint",)
    mostly_text = dict.fromkeys(SECRET_FIELDS, "lookup")

    username: Word | None = None
    password: Password | Reference | None = None
    ssh_key: LongSecret | Reference | None = Field(
        None, description="A private key's text, or the path of a file under PLAYDECK_KEY_DIRS."
    )
    passphrase: Password | Reference | None = None
    ssh_certificate: LongSecret | Reference | None = Field(
        None, description="The key's certificate: its text, or a path under PLAYDECK_KEY_DIRS."
    )
    become_method: Word | None = None
    become_user: Word | None = None
    become_password: Password | Reference | None = None
    vault_passwords: Annotated[
        dict[
            str, Annotated[_Text, Field(min_length=1, max_length=10_000), Typed.SECRET] | Reference
        ],
        _named_like(r"[\w.-]+", "a vault id has letters, digits and . _ -"),
    ] = {}
    env: Annotated[dict[str, LongSecret | Reference], _IN_THE_ENVIRONMENT] = {}
    vars: Annotated[
        dict[str, LongSecret | Reference],
        _named_like(
            r"(?!playdeck_|__ansible_)[A-Za-z_]\w*",
            "a name has letters, digits and _, and does not start with playdeck_",
        ),
    ] = Field({}, description="Secret Ansible variables. They win over any others.")
    files: Annotated[
        dict[str, Annotated[_Text, Field(max_length=200_000)] | Reference], _IN_THE_ENVIRONMENT
    ] = Field({}, description="By environment variable, the text of the file that it will name.")

    @model_validator(mode="after")
    def _check_names_differ(self) -> Self:
        for name in self.env.keys() & self.files.keys():
            raise Invalid(f"files.{name}", "This name is in `env` too.")
        return self


class SavedCredentialIn(CredentialIn):
    environment: Line | None = Field(None, description="Runs that use it are in this environment.")


CredentialChoice = Line | CredentialIn | Annotated[list[Line | CredentialIn], Field(max_length=100)]
"""A saved credential's name, one in place, or a list of these, in which later ones win."""


def map_credential(credential: Any, change: Change, place: Place = ()) -> Any:
    """The mapper for a credential, or for a choice of them."""
    if isinstance(credential, list):
        secret_keys = (*SECRET_FIELDS, *SECRET_OBJECTS)
        return [
            map_credential(each, change, (*place, ListItem.of(index, each, secret_keys)))
            for index, each in enumerate(credential)
        ]
    if not isinstance(credential, dict):
        return credential
    mapped = dict(credential)
    for name in SECRET_FIELDS:
        if credential.get(name) not in (None, ""):
            mapped[name] = _map_secret(credential[name], change, (*place, name))
    for name in SECRET_OBJECTS:
        if isinstance(values := credential.get(name), dict):
            mapped[name] = {
                key: _map_secret(each, change, (*place, name, key)) for key, each in values.items()
            }
    return mapped


def secret_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those of a lookup's options that hold the way into its store."""
    return {
        name: value for name, value in options.items() if value and _SECRET_OPTION.fullmatch(name)
    }


def _map_secret(value: Any, change: Change, place: Place) -> Any:
    """A reference is no secret, and reads back as it was saved. A token among its options is."""
    if not isinstance(value, dict):
        return change(place, value)
    if not isinstance(options := value.get("options"), dict):
        return value
    hidden = secret_options(options)
    changed = {name: change((*place, "options", name), each) for name, each in hidden.items()}
    return value | {"options": options | changed}

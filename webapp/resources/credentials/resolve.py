"""Turning credentials, saved or given in place, into what a worker needs."""

from webapp.core.problems import Invalid
from webapp.core.reading.fields import join
from webapp.resources.credentials.opening import ResolvedCredential, open_credential
from webapp.resources.credentials.schema import CredentialChoice, CredentialIn
from webapp.resources.credentials.store import credentials


def resolve(
    choice: CredentialChoice | None,
    place: str,
    owner: str = "The credential",
    opened: dict[str, ResolvedCredential] | None = None,
) -> ResolvedCredential:
    """`place` is the request field that holds the choice; `owner` starts an error's sentence.

    Calls that share `opened` read each saved credential only once.
    """
    opened = {} if opened is None else opened
    if choice is None:
        return ResolvedCredential()
    if isinstance(choice, CredentialIn):
        return open_credential(choice, place, owner)
    if isinstance(choice, str):
        if choice not in opened:
            opened[choice] = _open_saved(choice, place)
        return opened[choice]
    merged = ResolvedCredential()
    for index, each in enumerate(choice):
        merged |= resolve(each, join(place, index), owner, opened)
    return merged


def _open_saved(name: str, place: str) -> ResolvedCredential:
    saved = credentials.body_of(name, place)
    try:
        access = open_credential(saved, "", f"Credential {name}", credentials.is_admins(name))
    except Invalid as problem:
        raise Invalid(place, problem.errors[0].message) from None
    access.uses.append(credentials.path(name))
    return access

"""Finding the secrets in a request, to collect, hide or restore them.

Each kind of request has a *mapper*, which rebuilds it with `change(place, secret)` applied to
every secret. A place names a secret in a way that survives edits elsewhere in the request.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

from webapp.common.masking import MASK
from webapp.core.problems import FieldError, Invalid
from webapp.core.reading.fields import join
from webapp.core.storage.off_loop import grows_with_input

Place = tuple[str, ...]
Change = Callable[[Place, Any], Any]
Mapper = Callable[[dict[str, Any], Change], dict[str, Any]]

NONE_STORED = f"{MASK} keeps a stored secret, but none is stored here. Send the secret."
_MOST_NAMED = 100


@grows_with_input
def hide(mapper: Mapper, body: dict[str, Any]) -> dict[str, Any]:
    return mapper(body, lambda _place, _secret: MASK)


@grows_with_input
def find(mapper: Mapper, body: dict[str, Any]) -> dict[Place, list[Any]]:
    """A place has several secrets when nothing but their order tells them apart."""
    found: dict[Place, list[Any]] = {}

    def note(place: Place, secret: Any) -> Any:
        found.setdefault(place, []).append(secret)
        return secret

    mapper(body, note)
    return found


@grows_with_input
def restore(mapper: Mapper, body: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    """Put the stored secret wherever `body` has the mask."""
    sent = find(mapper, body)
    if not any(MASK in each for each in sent.values()):
        return body
    kept = find(mapper, stored)
    seen: Counter[Place] = Counter()
    lacking: dict[str, None] = {}

    def unmask(place: Place, secret: Any) -> Any:
        seen[place] += 1
        if secret != MASK:
            return secret
        if len(kept.get(place, [])) != len(sent[place]):
            lacking[join(*place)] = None
            return secret
        return kept[place][seen[place] - 1]

    restored = mapper(body, unmask)
    if lacking:
        raise Invalid.of(FieldError(field, NONE_STORED) for field in list(lacking)[:_MOST_NAMED])
    return restored


def texts_of(secret: Any) -> list[str]:
    """The text to mask for a secret of any JSON type."""
    if isinstance(secret, dict | list):
        parts = secret.values() if isinstance(secret, dict) else secret
        return [text for each in parts for text in texts_of(each)]
    return [] if secret is None or isinstance(secret, bool) else [str(secret)]

"""Reading the files to import, and telling which server they are from."""

from collections.abc import Iterable
from typing import Any

import yaml

from playdeck.errors import Refused
from playdeck.formats.text import decode, tidy
from playdeck.formats.yaml_text import load_values
from playdeck.importing.awx.export import KINDS, Export
from playdeck.importing.awx.whole import import_awx
from playdeck.importing.outcome import Outcome
from playdeck.importing.semaphore import import_semaphore

_WANTED = "Give what `awx export` prints, or the backup of a Semaphore project."


def import_files(files: Iterable[tuple[str, bytes]]) -> Outcome:
    """`files` has each one's name and content."""
    exports, backups, outcome = [], [], Outcome()
    for name, data in files:
        document = _read(name, data)
        lists = {kind for kind, found in document.items() if isinstance(found, list | None)}
        if isinstance(document.get("meta"), dict) and "templates" in lists:
            backups.append(document)
        elif kinds := sorted(lists.intersection(KINDS)):
            _check_objects(name, document, kinds)
            exports.append(document)
        elif document.keys() & {"templates", "inventories"} - lists:
            raise Refused(f"{name} is a playdeck configuration already. Use `config apply`.")
        else:
            raise Refused(f"{name} has none of the lists that an export has. {_WANTED}")
    try:
        if exports:
            import_awx(Export(exports), outcome)
        for backup in sorted(backups, key=lambda each: str(each["meta"].get("name"))):
            import_semaphore(backup, outcome)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
        where = f" in {outcome.at_hand}" if outcome.at_hand else ""
        raise Refused(f"The export is damaged{where}: {cause}. Export it again.") from None
    return outcome


def _read(name: str, data: bytes) -> dict[str, Any]:
    try:
        document = load_values(tidy(decode(data)))
    except UnicodeDecodeError:
        raise Refused(f"{name} is not text. {_WANTED}") from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"see line {mark.line + 1}" if mark else error
        raise Refused(f"{name} is not valid JSON or YAML: {cause}. {_WANTED}") from None
    if not isinstance(document, dict):
        found = "is empty" if document is None else "is not an export"
        raise Refused(f"{name} {found}. {_WANTED}")
    return document


def _check_objects(name: str, document: dict[str, Any], kinds: list[str]) -> None:
    for kind in kinds:
        if not all(isinstance(e, dict) and "natural_key" in e for e in document[kind] or []):
            raise Refused(f"The {kind} in {name} have no `natural_key`. {_WANTED}")

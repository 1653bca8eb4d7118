"""Reading `-e` as Ansible does."""

import json
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from webapp.automation.templates.typed_text import from_text
from webapp.common.text import decode


def read_file(path: str | Path) -> str:
    try:
        return decode(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise click.UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise click.UsageError(f"{path} is not text. Save it as UTF-8.") from None


def read_variables(options: Iterable[str], survey: list[dict[str, Any]]) -> dict[str, Any]:
    """`name=value` gives text, unless the survey asks for another type."""
    questions = {each["name"]: each for each in survey}
    variables: dict[str, Any] = {}
    for option in options:
        if option.startswith("@"):
            variables |= _document(read_file(option[1:]), option[1:])
        elif option.lstrip().startswith(("{", "[")):
            variables |= _document(option, "A variables option")
        else:
            for name, text in _pairs(option):
                asked = questions.get(name, {})
                variables[name] = from_text(text, asked.get("type", ""), asked.get("choices", []))
    return variables


def _pairs(option: str) -> list[tuple[str, str]]:
    lexer = shlex.shlex(option, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        parts = [word.partition("=") for word in lexer]
    except ValueError:
        raise click.UsageError("A variable's value has a quote that is not closed.") from None
    if not all(name and equals for name, equals, _ in parts):
        raise click.UsageError(
            "Give variables as name=value, JSON or @file. Quote a value that has spaces: "
            "-e 'name=\"two words\"'."
        )
    return [(name, text) for name, _, text in parts]


def _document(text: str, source: str) -> dict[str, Any]:
    if text.startswith("$ANSIBLE_VAULT"):
        raise click.UsageError(f"{source} is a vault file. Keep it in the project instead.")
    try:
        document = json.loads(text)
    except ValueError:
        import yaml  # Late, since it takes longer to import than the rest of the client.

        try:
            document = yaml.safe_load(text)
        except (yaml.YAMLError, ValueError) as error:
            cause = getattr(error, "problem", None) or error
            raise click.UsageError(f"{source} is neither JSON nor plain YAML: {cause}.") from None
    if not isinstance(document, dict | None):
        raise click.UsageError(f"{source} must map names to values.")
    return {str(name): value for name, value in (document or {}).items()}

"""Reading `-e` as Ansible does."""

import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from playdeck.formats.text import decode
from playdeck.formats.typed_text import from_text


def read_file(path: str | Path) -> str:
    try:
        return decode(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise click.UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise click.UsageError(f"{path} is not text. Save it as UTF-8.") from None


def read_variables(
    options: Iterable[str],
    survey: list[dict[str, Any]],
    as_json: bool,
    whole_file: Callable[[str], str] | None = None,
) -> tuple[list[str], dict[str, Any]]:
    """The texts for `vars_text`, and the variables that come after them. A later one wins.

    `name=value` gives text, unless the survey asks for another type. Without `as_json`, a file is
    sent as text if JSON cannot hold what it says. With `whole_file`, which reads one, each is sent
    as it is, for Ansible to template.
    """
    questions = {each["name"]: each for each in survey}
    texts: list[str] = []
    variables: dict[str, Any] = {}
    for option in options:
        if not option.startswith("@") and not option.lstrip().startswith(("{", "[")):
            for name, text in _pairs(option):
                variables[name] = _answer(name, text, questions.get(name, {}))
            continue
        # Late, since YAML takes longer to import than the rest of the client.
        from playdeck.cli import variable_files

        is_file = option.startswith("@")
        source = option[1:] if is_file else "A variables option"
        found: dict[str, Any] | str
        if is_file and whole_file:
            found = whole_file(source)
        else:
            found = variable_files.read(read_file(source) if is_file else option, source, as_json)
        if isinstance(found, dict):
            variables |= found
        else:
            texts += [variable_files.as_text(variables), found] if variables else [found]
            variables = {}
    return texts, variables


def _answer(name: str, text: str, question: dict[str, Any]) -> Any:
    kind = question.get("type", "")
    value = from_text(text, kind, question.get("choices", []))
    if kind == "data" and value == text and text.lstrip().startswith(("[", "{")):
        raise click.UsageError(f"{name} takes JSON, and what was given is not valid JSON.")
    return value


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

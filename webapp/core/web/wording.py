"""A refusal's words for someone at a form. Programs get the validator's own, and curl advice."""

import re

from markupsafe import Markup

_SENTENCES = {
    r" With curl, .*?\.(?= |$)": "",
    r"(?:String|Value) should have at least 1 character(?:, not 0)?\.": "Fill this in.",
    r"(?:String|Value) should have (at \w+ \d+ characters?)(?:, not \d+)?": r"Use \1",
    r"(?:List|Value) should have at least 1 item, not 0": "Give at least one",
    r"(?:List|Value|Dictionary|an object) should have (at \w+ \d+) \w+": r"Give \1",
    r"String should match pattern '.*'": "This has a character that is not allowed here",
    r"Input should be greater than or equal to (-?\d+(?:\.\d+)?)": r"Give \1 or more",
    r"Input should be less than or equal to": "Give at most",
    r"Input should be greater than": "Give more than",
    r"Input should be (?=')": "Choose ",
    r"Input should be (?:a valid date|a valid datetime)\b[^.]*": "Give a date, such as 2030-01-31",
}
_WRONG_TYPE = re.compile(r"Input should be ([^.,]*)(?:, [^.]*)?")
_TYPES = {
    "a valid integer": "a whole number",
    "a valid number": "a number",
    "a finite number": "a number",
    "a valid boolean": "true or false",
    "a valid string": "text",
    "a valid list": "a list",
    "an object": "lines of `name: value`",
}


def plainly(message: str) -> str:
    for pattern, words in _SENTENCES.items():
        message = re.sub(pattern, words, message)
    return _WRONG_TYPE.sub(_ask_for_type, message)


def _ask_for_type(found: re.Match[str]) -> str:
    return f"Give {' or '.join(_TYPES.get(each, each) for each in found[1].split(' or '))}"


def with_code(message: str) -> Markup:
    """The message in plain words, with what it has in backticks set as code."""
    parts = re.split(r"`([^`\n]+)`", plainly(message))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(each) if n % 2 else each for n, each in enumerate(parts))

"""What an import from either server must do to git addresses, variables and questions."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from playdeck.formats.typed_text import from_text
from playdeck.formats.variable_names import may_be_set
from playdeck.formats.yaml_text import load_values
from playdeck.importing.outcome import Body, LeftOut, Outcome, Topic, one_line, without_blanks

PAUSED = (
    "It starts paused, so that two servers do not both fire it. Turn it off there, then press "
    "Resume here."
)
EVERY_OPERATOR = (
    "The files do not say who may run what. Here every operator and editor can launch every "
    "template. "
    "To narrow that, put the inventories and credentials in an environment, and give "
    "templates `launchers`."
)
_GIT_URL = re.compile(
    r"(https?|ssh|git|file)://\S+|/.+|[\w.-]+@?[\w.-]*:[^/\s]\S*|[\w.-]+@[\w.-]+:\S+"
)
_LOGIN_IN_URL = re.compile(r"^(https?://)([^/:]*)(?::[^/]*)?@")


def variables_in(given: Any, what: str) -> Body:
    """Of YAML or JSON text, or of an object."""
    try:
        found = load_values(given) if isinstance(given, str) else given
    except (yaml.YAMLError, ValueError):
        raise LeftOut(
            f"Its {what} are not valid YAML or JSON. Mend them, and export again."
        ) from None
    if not isinstance(found, dict | None):
        raise LeftOut(f"Its {what} are not names with values. Mend them, and export again.")
    return found or {}


def settable(variables: Mapping[str, Any], about: str, outcome: Outcome) -> Body:
    """Those that a launch may set."""
    for name in (each for each in variables if not may_be_set(each)):
        text = f"A launch cannot set {name} here. Put it in the template's `run.extra_vars`."
        outcome.note(Topic.LEFT_OUT, about, text)
    return {name: value for name, value in variables.items() if may_be_set(name)}


def playbook_in_project(path: Any) -> str:
    """Both servers append it to the checkout's folder."""
    if not (path := one_line(path).lstrip("/")):
        raise LeftOut("It names no playbook.")
    return path


def git_project(name: str, url: str, ref: Any, credential: str | None, outcome: Outcome) -> Body:
    url, login = url.strip(), None
    if not _GIT_URL.fullmatch(url):
        raise LeftOut("Its address is not one that git can use here. Save the project by hand.")
    if found := _LOGIN_IN_URL.match(url):
        url = found[1] + url[found.end() :]
        if not credential:
            what = "The password or token that was in the repository's address."
            login = {"password": outcome.secret(f"projects.{name}.credential.password", what)}
            has_password = ":" in found[0].removeprefix(found[1])
            login |= {"username": found[2]} if has_password and found[2] else {}
    return {"git_url": url, "ref": (ref or "").strip(), "credential": credential or login}


def checked_survey(questions: list[Body], about: str, outcome: Outcome) -> list[Body]:
    """Without what the server would refuse."""
    kept: dict[str, Body] = {}
    for question in questions:
        name = question["name"]
        if not may_be_set(name) or name in kept:
            why = "It is asked twice" if name in kept else "A launch cannot set that variable here"
            advice = "Ask for another name, and set it from that in `run.extra_vars`."
            outcome.note(Topic.LEFT_OUT, about, f"The question {name}. {why}. {advice}")
            continue
        if question["type"] in ("choice", "choices") and not question.get("choices"):
            question |= {"type": "text" if question["type"] == "choice" else "data"}
            outcome.note(Topic.DIFFERENT, about, f"{name} has no choices, so it takes any answer.")
        if question.get("min", 0) > question.get("max", float("inf")):
            del question["min"], question["max"]
            outcome.note(Topic.LEFT_OUT, about, f"The limits of {name}, which no answer fits.")
        if question.get("default") not in (None, "", []):
            question["default"] = typed_answer(question, question["default"])
            if not fits(question, question["default"]):
                del question["default"]
                text = f"The default of {name}, which its own rules refuse. Give it another."
                outcome.note(Topic.LEFT_OUT, about, text)
        is_plain = question["type"] == "text"
        kept[name] = without_blanks(question | {"type": None} if is_plain else question)
    return list(kept.values())


def typed_answer(question: Body, answer: Any) -> Any:
    kind, choices = question.get("type", "text"), question.get("choices", [])
    if kind == "choices":
        picks = answer if isinstance(answer, list) else str(answer).split("\n")
        return [from_text(str(each), "choice", choices) for each in picks if each != ""]
    return answer if kind == "data" else from_text(str(answer), kind, choices)


def fits(question: Body, answer: Any) -> bool:
    kind, choices = question.get("type", "text"), question.get("choices", [])
    if kind in ("choice", "choices"):
        return all(each in choices for each in (answer if kind == "choices" else [answer]))
    if kind == "data" or (kind == "secret" and answer == "********"):
        return True
    if kind in ("integer", "number"):
        if type(answer) not in ((int,) if kind == "integer" else (int, float)):
            return False
    elif kind == "text" and not answer.isprintable():
        return False
    size = len(answer) if isinstance(answer, str) else answer
    return bool(question.get("min", size) <= size <= question.get("max", size))


def answers_for(
    template: Body, given: Mapping[str, Any], path: str, about: str, outcome: Outcome
) -> Body:
    """A step's or a schedule's `extra_vars`, without those that the template's survey refuses."""
    questions, answers = {each["name"]: each for each in template.get("survey", [])}, {}
    for name, value in settable(given, about, outcome).items():
        question = questions.get(name, {"type": "data"})
        if value == "$encrypted$" and name not in questions:
            template.setdefault("survey", []).append(question := {"name": name, "type": "secret"})
            text = f"Its template now has a secret question {name}, which keeps the answer secret."
            outcome.note(Topic.DIFFERENT, about, text)
        if value == "$encrypted$" and question.get("type") != "secret":
            text = f"Its secret answer to {name}, which would be shown. Make that question secret."
            outcome.note(Topic.LEFT_OUT, about, text)
        elif value == "$encrypted$":
            answers[name] = outcome.secret(f"{path}.extra_vars.{name}", "The secret answer.")
        elif value in (None, "", []) and name in questions:
            continue
        elif fits(question, answer := typed_answer(question, value)):
            answers[name] = answer
        else:
            text = f"Its answer to {name}, which the survey refuses. Give it another."
            outcome.note(Topic.LEFT_OUT, about, text)
    return answers


def unanswered(template: Body, answered: set[str]) -> list[str]:
    required = (q for q in template.get("survey", []) if q.get("required") and "default" not in q)
    return [each["name"] for each in required if each["name"] not in answered]

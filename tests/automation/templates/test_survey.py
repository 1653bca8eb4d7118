import pytest

from playdeck.formats.typed_text import from_text
from webapp.automation.templates.survey import Question, check_answers
from webapp.core.problems import Invalid
from webapp.core.reading.fields import validate


def answered(given, **question):
    return check_answers([validate(Question, {"name": "x"} | question)], given)


@pytest.mark.parametrize(
    ("question", "answer", "value"),
    [
        ({}, "007", "007"),
        ({"default": "a"}, "", ""),
        ({"default": "a"}, None, "a"),
        ({"type": "textarea"}, "a\n\tb", "a\n\tb"),
        ({"type": "boolean", "required": True, "default": True}, False, False),
        ({"type": "integer", "required": True, "min": 0}, 0, 0),
        ({"type": "integer"}, 3.0, 3),
        ({"type": "number", "max": 1.5}, 1.5, 1.5),
        ({"type": "choice", "choices": ["1.10", 2]}, "1.10", "1.10"),
        ({"type": "choices", "choices": ["a", "b"]}, ["b", "a", "b"], ["b", "a"]),
        ({"type": "secret", "default": "stored"}, "********", "stored"),
    ],
)
def test_an_answer_keeps_its_type(question, answer, value):
    found = answered({"x": answer}, **question)["x"]

    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("question", "answer", "message"),
    [
        ({}, 7, "Give text"),
        ({}, {"nested": "{{ 1 }}"}, "Give text"),
        ({}, "two\nlines", "control character"),
        ({"type": "textarea"}, "a\0", "control character"),
        ({"required": True}, "", "needs an answer"),
        ({"required": True}, None, "needs an answer"),
        ({"min": 2}, "a", "at least 2 characters"),
        ({"pattern": r"\d+"}, "12; reboot", "must match"),
        ({"type": "textarea", "pattern": r"^\d+$"}, "12\n", "must match"),
        ({"type": "boolean"}, "false", "true or false"),
        ({"type": "integer"}, True, "whole number"),
        ({"type": "integer"}, 1.5, "whole number"),
        ({"type": "integer", "max": 0}, 1, "at most 0"),
        ({"type": "number"}, "1", "Give a number"),
        ({"type": "choice", "choices": [1, 2]}, True, "Choose from: 1, 2"),
        ({"type": "choices", "choices": ["a"]}, "a", "Give a list"),
        ({"type": "choices", "choices": ["a"]}, [["a"]], "Choose from"),
        ({"type": "choices", "choices": ["a", "b"], "max": 1}, ["a", "b"], "Choose at most 1"),
        ({"type": "secret"}, "********", "none is stored"),
    ],
)
def test_a_wrong_answer_is_refused(question, answer, message):
    with pytest.raises(Invalid, match=rf"extra_vars\.x: .*{message}"):
        answered({"x": answer}, **question)


def test_an_optional_question_with_no_answer_sets_nothing():
    assert answered({}) == {}


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"name": "ansible_host"}, "Ansible's own"),
        ({"name": "__ansible_vault"}, "Ansible's own"),
        ({"name": "inventory_hostname"}, "Ansible's own"),
        ({"name": "my-var"}, "letters, digits"),
        ({"type": "choice"}, "need `choices`"),
        ({"type": "choice", "choices": [1, "1"]}, "listed twice"),
        ({"pattern": "("}, "not a regular expression"),
        ({"type": "integer", "pattern": "a"}, "goes only with"),
        ({"min": 2, "max": 1}, "more than"),
        ({"type": "integer", "default": "three"}, "default is not a valid answer"),
    ],
)
def test_a_question_that_cannot_work_is_refused(question, message):
    with pytest.raises(Invalid, match=message):
        validate(Question, {"name": "x"} | question)


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("007", "text", "007"),
        ("007", "integer", 7),
        ("1.5", "number", 1.5),
        ("nan", "number", "nan"),
        ("No", "boolean", False),
        ("2", "choice", 2),
        ("2,c", "choices", [2, "c"]),
        ("a,b", "choices", ["a,b"]),
    ],
)
def test_typed_text_takes_the_questions_type(text, kind, value):
    found = from_text(text, kind, [2, "a,b", "c"])

    assert (found, type(found)) == (value, type(value))

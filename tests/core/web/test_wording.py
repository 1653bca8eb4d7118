import pytest

from webapp.automation.templates.store import templates
from webapp.core.problems import Invalid
from webapp.core.reading.fields import validate
from webapp.core.web.wording import plainly, with_code


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"forks": "many"}, "Give a whole number."),
        ({"forks": 1.5}, "Give a whole number."),
        ({"forks": 0}, "Give 1 or more."),
        ({"verbosity": 99}, "Give at most 6."),
        ({"timeout": "soon"}, "Give a number."),
        ({"check": "perhaps"}, "Give true or false."),
        ({"name": ""}, "Fill this in."),
        ({"name": "a" * 5000}, "Use at most 1000 characters."),
        ({"tags": 5}, "Give text or a list."),
        ({"extra_vars": [1]}, "Give lines of `name: value`."),
        ({"strategy": "fast"}, "Choose 'linear', 'free' or 'mitogen'."),
    ],
)
def test_the_validators_words_become_plain_ones(fields, words):
    with pytest.raises(Invalid) as refusal:
        validate(templates.schema, {"run": {"module": "ping", "hosts": "all"} | fields})

    assert [plainly(each.message) for each in refusal.value.errors] == [words]


def test_backticks_become_code_and_markup_stays_text():
    assert with_code("<b> `<i>`") == "&lt;b&gt; <code>&lt;i&gt;</code>"

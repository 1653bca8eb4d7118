import pytest

from webapp.automation.templates.store import templates
from webapp.core.problems import Invalid
from webapp.core.reading.fields import validate
from webapp.core.web.filters import readable_yaml, with_code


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
        ({"name": "a" * 5000}, "Give at most 1000 characters."),
        ({"tags": 5}, "Give text or a list."),
        ({"extra_vars": [1]}, "Give an object of names and values."),
        ({"strategy": "fast"}, "Give 'linear', 'free' or 'mitogen'."),
    ],
)
def test_the_validators_words_become_plain_ones(fields, words):
    with pytest.raises(Invalid) as refusal:
        validate(templates.schema, {"run": {"module": "ping", "hosts": "all"} | fields})

    assert [each.message for each in refusal.value.errors] == [words]


def test_backticks_become_code_and_markup_stays_text():
    assert with_code("<b> `<i>`") == "&lt;b&gt; <code>&lt;i&gt;</code>"


def test_a_page_shows_only_the_start_of_a_vast_value():
    shown = readable_yaml({"hosts": [{"name": f"web{n}"} for n in range(200_000)]})

    assert "web1\n" in shown and "cut short" in shown and len(shown) < 100_000

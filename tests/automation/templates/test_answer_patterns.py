"""A survey's pattern means what it does in Python, and no answer can make it hang."""

import re
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.heavy import BACKTRACKING_PATTERN, BRANCH_THAT_DOES_NOT_FIT
from webapp.automation.templates.answer_patterns import matches

PIECES = [
    *"ab-_.^$|()*+?& #<~,",
    *(r"\d", r"\w", r"\s", r"\W", r"\.", r"\-", r"\b", r"\1", r"\Z", r"\<", r"\/"),
    *("[", "]", "[^", "[a-c]", "[a-c-e]", "(?:", "(?i)", "(?=", "{2}", "{1,}", "{,2}", "{"),
    *("{id}", "{e<=1}", "{}", "[:alpha:]", "[[:digit:]]", r"\[", r"\N{DIGIT ONE}"),
]


@settings(max_examples=1500, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_a_pattern_matches_what_python_matches(pattern):
    try:
        with warnings.catch_warnings(action="ignore"):
            python = re.compile(pattern)
    except re.error:
        return
    for answer in ("", "a", "A", "aa", "ab", "b-", "-", "d", "1", " ", "a\n", "é", "&", "<", "a.b"):
        assert matches(pattern, answer) == bool(python.fullmatch(answer)), answer


@pytest.mark.parametrize(
    "pattern", ["((a{300}){300}){300}", "(?=(a{999}(?#()){999})", "(" * 30 + "a" + ")+" * 30]
)
def test_a_pattern_that_is_too_large_to_compile_is_not_saved(server, pattern):
    body = {
        "run": {"module": "ping", "hosts": "all"},
        "survey": [{"name": "a", "pattern": pattern}],
    }

    assert "written out" in server.refusal("/templates/vast", "PUT", **body)["survey.0.pattern"]


@pytest.mark.parametrize(
    ("pattern", "fitting", "other", "cause"),
    [
        (BACKTRACKING_PATTERN, "feature/login-2", BRANCH_THAT_DOES_NOT_FIT, "must match"),
        ("/api/{id}", "/api/{id}", "/api/7", "must match"),
        ("(?:[a-z]{1,200}){1,200}", "abc", "a" * 999 + "!", "could not be matched"),
        (r"(?!main$)[a-z]+", "next", "main", "must match"),
        (r"(?=a)(a|aa|a?a)+\1b", "aab", "a" * 60 + "cb", "could not be matched"),
    ],
)
def test_an_answer_is_accepted_or_refused_in_bounded_time(server, pattern, fitting, other, cause):
    survey = [{"name": "branch", "pattern": pattern}]
    server.save(
        "/templates/patterned", run={"module": "debug", "hosts": "localhost"}, survey=survey
    )

    refused = server.refusal(template="patterned", extra_vars={"branch": other})

    assert cause in refused["extra_vars.branch"]
    server.start(template="patterned", extra_vars={"branch": fitting})

import base64
import html
import json
import shlex
from urllib.parse import quote, quote_plus
from xml.sax import saxutils

import markupsafe
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from webapp.common.masker import Masker
from webapp.common.masking import MASK, Reach, reach_of
from webapp.worker.recorder import cut_result

letters = st.sampled_from("ab \"'\\\n$é密{")
unusual = st.text(letters, min_size=6, max_size=30).filter(lambda s: reach_of(s) is Reach.ANYWHERE)
secrets = st.lists(unusual, min_size=1, max_size=3)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(letters, max_size=300),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=30,
)
quick = settings(deadline=None, database=None)


@quick
@given(secrets, st.lists(st.text(letters, max_size=5), max_size=4), st.data())
def test_no_secret_is_left_however_they_overlap(secrets, filler, data):
    text = "".join(data.draw(st.permutations(secrets + filler)))

    masked = Masker(secrets).text(text)

    assert not any(secret in masked for secret in secrets)


@quick
@given(st.text(letters, max_size=6))
def test_a_secret_is_masked_in_each_quoting(middle):
    secret = f"X{middle}Y"
    ways = (json.dumps, repr, shlex.quote, lambda s: json.dumps(json.dumps(s, ensure_ascii=False)))

    for quoted in ways:
        masked = Masker([secret]).text(quoted(secret))
        assert "X" not in masked and "Y" not in masked


@quick
@given(secrets, json_values)
def test_masking_changes_only_strings_that_hold_a_secret(secrets, value):
    def shape(part):
        if isinstance(part, dict):
            return {key: shape(each) for key, each in part.items()}
        return [shape(each) for each in part] if isinstance(part, list) else type(part)

    assert shape(Masker(secrets).value(value)) == shape(value)
    assert Masker(["absent"]).value(value) == value


@quick
@given(json_values, st.integers(1, 40))
def test_a_cut_result_is_near_its_limit_and_keeps_its_small_fields(value, copies):
    result = {"big": [value] * copies * 10, "long": "é" * 1024, "rc": 3}

    cut = cut_result(result, 1024)

    assert cut["rc"] == 3
    assert len(json.dumps(cut, ensure_ascii=False).encode()) < 4096


@pytest.mark.parametrize(
    ("secret", "text", "masked"),
    [
        ("y", "Deploy the library, y not? apt install -y", None),
        ("y", "y", "#"),
        ("y", 'go=y "go": "y",\n  y\ngo: y\n', 'go=# "go": "#",\n  #\ngo: #\n'),
        ("t", "don't\n", None),
        ("1", "\x1b[1;31mstep 1 of 12 at 0:00:01 on web-1, v1.1\x1b[0m", None),
        ("1", "\x1b[1m1\x1b[0m", "\x1b[1m#\x1b[0m"),
        ("true", "it is true, and construed so", None),
        ("true", "debug=True verbose=true", "debug=# verbose=#"),
        ("5432", "port=5432 db:5432/app 端口5432", "port=# db:#/app 端口#"),
        ("5432", "15432 54321 1.5432 5432.1 a5432f", None),
        ("10.0.0.1", "10.0.0.15 110.0.0.1 10.0.0.1.", "10.0.0.15 110.0.0.1 #."),
        ("prod", "production prod_db reprod prod.", "production prod_db reprod #."),
        ("hunter", r"me:hunter@db -phunter a\nhunter hunters", r"me:#@db -p# a\n# hunters"),
        ("hunter", "\x1b[31mhunter", "\x1b[31m#"),
        ("hunter2", "xhunter2x", "x#x"),
    ],
)
def test_a_short_or_common_value_is_hidden_only_where_it_stands_alone(secret, text, masked):
    assert Masker([secret]).text(text) == (masked or text).replace("#", "********")


def test_flags_and_small_numbers_are_hidden_only_where_they_are_variables():
    masker = Masker(["true", "1", "5432"])
    result = {"changed": True, "rc": 1, "msg": [True, 1, 5432]}

    assert masker.value(result) == result | {"msg": [True, 1, "********"]}
    assert masker.value(result, holds_variables=True) == result | {"msg": ["********"] * 3}


def test_secrets_that_come_one_by_one_are_all_found():
    secrets = [f"a-long-start-that-they-all-share-{number}!" for number in range(700)]
    masker = Masker()
    for secret in secrets:
        masker.add([secret])

    assert masker.text(" ".join(secrets)) == " ".join(["********"] * 700)


def test_a_secret_that_yaml_output_has_folded_is_masked():
    green, plain = "\x1b[0;32m", "\x1b[0m"
    text = f"a:\n  msg: correct horse{plain}\n{green}      battery\n      staple, then\n  more"

    masked = Masker(["correct horse battery staple"]).text(text)

    assert masked == "a:\n  msg: ********, then\n  more"


@pytest.mark.parametrize("before", range(60))
def test_base64_hides_a_secret_at_any_alignment_and_across_its_lines(before):
    content = b"-" * before + b"hunter2?>>secret~" + b"\xff" * 30
    masker = Masker(["hunter2?>>secret~"])

    for encode in (base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes):
        text = encode(content).decode()
        for printed in (text, json.dumps(text)):
            start, _, end = masker.text(printed).partition(MASK)
            assert printed.startswith(start) and end and printed.endswith(end)
            assert len(printed) - len(start + end) >= 21


@pytest.mark.parametrize(
    "encode", [quote, quote_plus, html.escape, markupsafe.escape, saxutils.escape]
)
def test_a_secret_is_hidden_in_a_url_and_in_xml(encode):
    secret = "pä ss/<w&o'r\"d>"

    assert Masker([secret]).text(f"a={encode(secret)};") == f"a={MASK};"


def test_a_short_secret_in_base64_is_hidden_only_as_a_whole_value():
    assert Masker(["abc"]).value(["YWJj", "YWJjCg==", "xYWJjx"]) == [MASK, MASK, "xYWJjx"]


def test_a_variable_of_the_server_is_hidden_only_beside_its_name():
    (masker := Masker()).add_variables({"OFFICE": "Lisbon"})

    shown = masker.value({"OFFICE": "Lisbon", "city": "Lisbon", "out": "A=1\nOFFICE=Lisbon\n"})

    assert shown == {"OFFICE": MASK, "city": "Lisbon", "out": f"A=1\n{MASK}\n"}

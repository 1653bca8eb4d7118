import json
import shlex

from hypothesis import given, settings
from hypothesis import strategies as st

from webapp.common.masker import Masker
from webapp.worker.cutting import cut_result

letters = st.sampled_from("ab \"'\\\n$é密{")
secrets = st.lists(
    st.text(letters, min_size=1, max_size=8).filter(str.strip), min_size=1, max_size=3
)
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

import pytest

from webapp.common.time_in_words import time_in_words


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (86400, "1 day"),
        (366 * 86400, "366 days"),
        (5400.0, "1 hour 30 minutes"),
        (86401, "1 day 1 second"),
        (0.5, "0.5 seconds"),
        (0, "0 seconds"),
    ],
)
def test_a_length_of_time(seconds, words):
    assert time_in_words(seconds) == words

import pytest

from webapp.runs.diffs import diff_of, unified


def test_a_loop_gives_the_diffs_of_the_items_that_changed():
    mode = {"before": {"mode": "0600"}, "after": {"mode": "0644"}}
    items = [
        {"changed": True, "diff": mode},
        {"changed": False, "diff": {"prepared": "not this"}},
        {"changed": True, "diff": [{"prepared": "+ nginx"}, {"dst_binary": 1}, "odd"]},
        "[playdeck: 3 items cut]",
    ]

    lines = diff_of({"changed": True, "results": items}).splitlines()

    assert "+mode: '0644'" in lines
    assert lines[-2:] == ["+ nginx", "The file on the host is binary."]
    assert "not this" not in lines


def test_a_long_text_is_compared_around_its_first_difference():
    lines = "".join(f"{number}\n" for number in range(50_000))

    diff = unified(lines, lines.replace("\n40000\n", "\nother\n"), "before", "after")

    assert "-40000\n+other\n" in diff
    assert "from line 39998" in diff


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("a\r\nb\r\n", "a\nb\n", ["-a^M", "-b^M", "+a", "+b"]),
        ("a\r\nb\r\n", "a\r\nc\r\n", [" a", "-b", "+c"]),
        ("a\n", "a", ["-a", "+a", "\\ No newline at end of file"]),
        ("a", "b", ["-a", "+b"]),
        ("a\fb\n", "a\nb\n", ["-a\fb", "+a", "+b"]),
        ("", "\n", ["+"]),
    ],
)
def test_line_endings_show_where_they_are_the_difference(before, after, lines):
    assert unified(before, after, "before", "after").split("\n")[3:-1] == lines

import pytest

from tests.support.in_process import InProcess
from webapp.core.reading.typed_values import ini_warnings, yaml_warnings


@pytest.fixture(scope="module", autouse=True)
def with_settings(tmp_path_factory):
    app = InProcess(tmp_path_factory.mktemp("typed"))
    with app.inside():
        yield
    app.stop()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\nrelease: 1.10", "On line 2, `1.10` is read as the number 1.1."),
        ('{"release": [1.10]}', "the number 1.1."),
        ("zip: 012345", "the number 5349."),
        ("ports: [22:22]", "the number 1342."),
        ("1.10: old", "the number 1.1."),
        ("country: NO", "`NO` is read as false."),
        ("on: push", "`on` is read as true."),
    ],
)
def test_a_value_that_yaml_changes_is_named_with_its_line(text, said):
    (warning,) = yaml_warnings(text)

    assert said in warning


@pytest.mark.parametrize(
    "text",
    [
        "a: '1.10'\nb: 1.1\nc: -3\nd: 1.10.2\ne: !!str 012\nf: ~\ng: 2024-02-29",
        "generate_ssh_key: yes\ncheck: False\nmode: 0644",
        "a: !!int many\nb: !!bool perhaps\nc: 0x_\nd: !!float ''\ne: !!int [1]\nf: " + "9" * 5000,
        "",
        "a: [",
    ],
    ids=["kept", "meant", "odd", "empty", "not yaml"],
)
def test_other_values_get_no_warning(text):
    assert yaml_warnings(text) == []


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        ("code: 012345", True),
        ("code: yes", True),
        ("ansible_password: 012345", False),
        ("a: &same 012345\nansible_password: *same", False),
        ("api_tokens: {ci: [012345]}", False),
    ],
)
def test_a_secret_is_repeated_neither_as_typed_nor_as_read(text, is_secret):
    assert yaml_warnings(text, is_secret) == [
        "On line 1, a secret is not read as the text that was typed. "
        "To keep it as typed, put it in quotes."
    ]


def test_many_warnings_are_cut_short():
    assert len(yaml_warnings("- 1.10\n" * 100)) == 4


def test_an_ini_inventory_is_read_by_pythons_rules():
    text = (
        'a v="1.10" w="\'1.10\'" ip=192.0.2.10 zip=012\n[g:vars]\nv="1.10"\nansible_password = 1_0'
    )

    on_host, secret = ini_warnings(text)

    assert on_host.startswith("On line 1, `1.10` is read as the number 1.1.")
    assert secret.startswith("On line 4, a secret is not read")


@pytest.mark.parametrize(
    ("read", "text", "is_cut"),
    [
        (yaml_warnings, "a: é\r\nchannel: #ops", True),
        (yaml_warnings, "a: 1\npassword: ünï #tail", True),
        (yaml_warnings, "password: 'a #b'\ntoken: a#b\npin: a # old\nport: 80 #web", False),
        (yaml_warnings, "web: #front\n  hosts:\n    a: # spare\n    b:", False),
        (ini_warnings, "a\nb ansible_password=abc#def", True),
        (ini_warnings, "a\nb note='x y' colour=#fff", True),
        (ini_warnings, "a x=\"b#c\" y='#' z=\\# #d#e\n[all:vars]\nx=b#c", False),
    ],
)
def test_a_value_that_a_comment_cuts_short_is_pointed_out(read, text, is_cut):
    said = "On line 2, `#` starts a comment. If it is part of a value, put that in quotes."

    assert read(text) == ([said] if is_cut else [])

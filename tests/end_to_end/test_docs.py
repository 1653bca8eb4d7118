"""The docs' commands work, and the docs name every setting and route."""

import re
import shutil
import subprocess

import pytest

from tests.support.machine import ROOT, SAMPLES, clean_environment, program
from tests.support.sshd import USER, make_key
from webapp.core.settings import Settings

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_recipes_work(server, sshd, tmp_path):
    program("curl"), program("jq")
    make_key(tmp_path / "id_deploy", passphrase="a long $passphrase")
    sshd.authorize(tmp_path / "id_deploy")
    (tmp_path / "passphrase.txt").write_text("a long $passphrase\n")
    shutil.copy(SAMPLES / "chatter.yml", tmp_path / "site.yml")
    shutil.copy(SAMPLES / "hosts.ini", tmp_path)
    env = clean_environment() | {
        "PLAYDECK_URL": server.url,
        "PLAYDECK_TOKEN": server.token,
        "SSH_USER": USER,
        "SSH_HOST": "127.0.0.1",
        "SSH_PORT": str(sshd.port),
        "BUILD_NUMBER": "1",
    }
    text = (ROOT / "docs" / "start" / "recipes.md").read_text()
    function, *recipes = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)

    printed = [
        subprocess.check_output(
            ["bash", "-euo", "pipefail", "-c", function + recipe], cwd=tmp_path, env=env, text=True
        )
        for recipe in recipes
    ]

    key, slow, results, deploy, prompt = printed
    assert '"ping": "pong"' in key and key.endswith(": successful\n")
    assert slow == "rebuilt\n"
    assert results == "localhost changed first\nlocalhost changed second\n"
    assert deploy == "successful\n"
    assert "Go on?: yes" in prompt and "PLAY RECAP" in prompt


def test_every_setting_is_documented_and_no_other():
    documented = set(
        re.findall(r"`(PLAYDECK_[A-Z_]+)`", (ROOT / "docs/reference/settings.md").read_text())
    )

    assert documented == {f"PLAYDECK_{name.upper()}" for name in Settings.model_fields}


def test_every_route_is_documented(server):
    def shape(path):
        return re.sub(r"\{\w+\}", "{}", path)

    text = shape(" ".join(page.read_text() for page in PAGES))
    documented = set(re.findall(r"/api/v1[\w/{}.-]*[\w}]", text))
    routes = set(map(shape, server.get(f"{server.url}/openapi.json").json()["paths"]))

    assert routes - documented == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_between_pages_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_contents_list_every_page():
    listed = re.findall(r"\]\((.*?)\)", (ROOT / "docs" / "README.md").read_text())

    assert sorted(ROOT / "docs" / each for each in listed) == sorted(ROOT.glob("docs/*/*.md"))

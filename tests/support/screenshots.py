"""Remakes docs/images, by following Getting started in Chromium against a real server."""

import re
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import PASSWORD, Visit, chromium, field, follow_folded, open_run, press
from tests.support.demo import deployment, save_release
from tests.support.git import Repository, redirect_git
from tests.support.machine import ROOT
from tests.support.pipelines import run_of
from tests.support.server import Server
from tests.support.sshd import USER, Sshd
from tests.support.users import new_token
from tests.support.waiting import wait_for

GUIDE = ROOT / "docs" / "start" / "getting-started.md"
IMAGES = ROOT / "docs" / "images"
GIT_URL = "git@example.com:team/ops.git"
SMALL_SCREEN = {"width": 1000, "height": 452}


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sshd = Sshd(folder / "sshd").start()
        stack.callback(sshd.stop)
        server = Server(folder / "server")
        stack.callback(server.destroy)
        repository = Repository(folder / "ops", {"site.yml": _block_of_guide("yaml")})
        redirect_git(server, GIT_URL, f"ssh://127.0.0.1:{sshd.port}{repository.bare}")
        server.up()
        browser = stack.enter_context(chromium())
        visit = Visit(browser, server.url, device_scale_factor=1.5)

        choose_password(visit.page, server)
        ping_the_server(visit.page)
        save_credential(visit.page, sshd)
        add_project(visit.page)
        add_inventory(visit.page, sshd)
        save_template(visit.page)
        launch_template(visit.page)
        show_failed_run(visit.page, server, folder)
        visit.close()

        approver = Visit(browser, server.url, device_scale_factor=1.5)
        show_release(approver, server, folder)
        approver.close()


def choose_password(page, server):
    printed = wait_for(lambda: re.search(r"password at (\S+)", server.log_text()), "the link")
    page.goto(printed[1])
    field(page, "Password").fill(PASSWORD)
    press(page, "Save and sign in")


def ping_the_server(page):
    expect(page.get_by_text("Welcome to playdeck")).to_be_visible()
    _shoot(page, "welcome")
    press(page, "Ping this server")
    _wait_for_success(page)
    expect(page.get_by_text("pong").first).to_be_visible()


def save_credential(page, sshd):
    _follow(page, "Credentials", "New credential")
    _fill(page, {"Name": "deploy-key", "User name": USER, "SSH private key": sshd.key})
    _save(page)


def add_project(page):
    _follow(page, "Projects", "New project")
    _fill(page, {"Name": "ops", "Git URL": GIT_URL})
    field(page, "Credential").select_option("deploy-key")
    _save(page)
    expect(page.get_by_role("rowheader", name="site.yml")).to_be_visible()
    _shoot(page, "project")


def add_inventory(page, sshd):
    # The guide's example addresses become the sshd on loopback.
    ours = f"ansible_host=127.0.0.1 ansible_port={sshd.port}"
    ours += f" ansible_python_interpreter={sys.executable} ansible_remote_tmp={sshd.folder}/tmp"
    text = re.sub(r"ansible_host=\S+", ours, _block_of_guide("ini"))
    _follow(page, "Inventories", "New inventory")
    _fill(page, {"Name": "production", "Inventory text": text})
    field(page, "Default credential").select_option("deploy-key")
    _save(page)
    _follow(page, "production", "Run on these hosts")
    field(page, "Module").fill("ping")
    press(page, "Run")
    _wait_for_success(page)


def save_template(page):
    _follow(page, "Templates", "New template")
    _fill(page, {"Name": "deploy", "Description": "Deploy a release to the web servers"})
    field(page, "A project's playbook").check()
    field(page, "Project").select_option("ops")
    field(page, "Playbook").fill("site.yml")
    field(page, "Inventory").select_option("production")
    press(page, "Add a question")
    _fill(page, {"Variable": "release", "Label": "Release to deploy", "Pattern": "[0-9.]+"})
    field(page, "Needs an answer").check()
    page.evaluate("document.activeElement.blur()")
    page.locator("#questions").screenshot(path=IMAGES / "survey-question.png")
    _save(page)


def launch_template(page):
    _follow(page, "Launch…")
    field(page, "Release to deploy").fill("1.4.2")
    _shoot(page, "launch")
    press(page, "Launch")
    _wait_for_success(page)
    _shoot(page, "template-run")


def show_failed_run(page, server, folder):
    """The README's picture, which is not a step of the guide."""
    run = server.run(**deployment(folder))
    open_run(page, run["id"])
    _shoot(page, "failed-run", {"width": 1280, "height": 680})


def show_release(visit, server, folder):
    """A pipeline that waits at production, as its approver sees it."""
    repository = save_release(server, folder)
    ana, page = new_token(server, "ana"), visit.sign_in(server, "ben").page
    for title in ("Add a page for returns", "Raise the limit on uploads"):
        repository.push({}, message=title)
    pipeline = ana.start(template="release")
    waiting = run_of(pipeline, "production", "waiting")

    page.goto(f"runs/{pipeline['id']}")
    expect(page.get_by_role("link", name="Review", exact=True)).to_be_visible()
    _shoot(page, "pipeline", {"width": 1280, "height": 520})
    page.goto(f"runs/{waiting['id']}")
    expect(page.get_by_text("What could not be checked")).to_be_visible()
    expect(page.get_by_text("Raise the limit on uploads")).to_be_visible()
    _shoot(page, "approval", part=page.locator(".review"))


def _block_of_guide(language):
    return re.search(rf"```{language}\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]


def _follow(page, *links):
    for name in links:
        follow_folded(page, name)
        page.wait_for_load_state()


def _fill(page, texts):
    for label, text in texts.items():
        field(page, label).fill(text)


def _save(page):
    with page.expect_navigation():
        press(page, "Save")


def _wait_for_success(page):
    page.wait_for_selector("[data-drawn=all]")
    expect(page.locator(".badge[data-status=successful]").first).to_be_visible()


def _shoot(page, name, screen=SMALL_SCREEN, part=None):
    page.set_viewport_size(screen)
    page.mouse.move(0, 0)
    for path in (tempfile.gettempdir(), str(ROOT)):
        assert path not in page.inner_text("body"), f"{name} shows a path in {path}"
    (part or page).screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()

"""Real Chromium, and a visit to a server during which nothing may go wrong unnoticed."""

import os
import shutil
import tempfile
from contextlib import contextmanager

from argon2 import PasswordHasher
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.machine import program
from tests.support.waiting import PATIENCE

PASSWORD = "a password for tests"
DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 800}

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-gpu",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# htmx logs these when a newer request takes an older one's place. A failure logs more than these.
_REPLACED_REQUEST = ("htmx:sendAbort", "htmx:afterRequest")


@contextmanager
def chromium():
    # The shell is the same engine without the window around it, and opens a page much sooner.
    executable = shutil.which("chromium-headless-shell") or program("chromium")
    expect.set_options(timeout=PATIENCE * 1000 / 2)
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        env = os.environ | {"HOME": home}
        browser = playwright.chromium.launch(executable_path=executable, args=_QUIET, env=env)
        yield browser
        browser.close()


class Visit:
    """One person's browser. `options` are those of Playwright's `new_context`."""

    def __init__(self, browser, url, **options):
        self.url = url
        self.faults = []
        self._tolerated = list(_REPLACED_REQUEST)
        options.setdefault("viewport", DESKTOP)
        self.context = browser.new_context(base_url=f"{url}/", **options)
        self.context.set_default_timeout(PATIENCE * 1000 / 2)
        self.context.on("console", self._note_message)
        self.context.on("weberror", lambda error: self.faults.append(str(error.error)))
        self.context.on("request", self._note_request)
        self.page = self.context.new_page()

    def sign_in(self, server, user="admin"):
        """Give an existing user a password that is quick to check, and sign in with it."""
        quick = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)
        server.sql("UPDATE users SET password_hash = ? WHERE name = ?", quick, user)
        self.page.goto("login")
        self.page.get_by_label("User name").fill(user)
        self.page.get_by_label("Password").fill(PASSWORD)
        self.page.get_by_role("button", name="Sign in", exact=True).click()
        self.page.wait_for_url(f"{self.url}/")
        return self

    def tolerate(self, *texts):
        """Allow the console errors that hold one of these, such as "status of 403"."""
        self._tolerated += texts

    def close(self):
        self.context.close()
        faults = [f for f in self.faults if not any(text in f for text in self._tolerated)]
        assert not faults, faults

    def _note_message(self, message):
        if message.type == "error":
            self.faults.append(f"{message.text} ({message.location['url']})")

    def _note_request(self, request):
        if not request.url.startswith((f"{self.url}/", "data:")):
            self.faults.append(f"A request left the site: {request.url}")


def check_accessibility(page):
    """Fail on whatever axe finds serious on the page as it is now."""
    found = [
        f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
    assert not found, "\n".join([page.url, *found])


def open_run(page, run_id, fragment=""):
    """Open an ended run, and wait until the page has all of it."""
    page.goto(f"runs/{run_id}#{fragment}")
    page.wait_for_selector("[data-drawn=all]")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def field(page, label):
    return page.get_by_label(label, exact=True)


def check_fits(page):
    """Fail if the page scrolls sideways, or a button of a table's row is off the screen."""
    beyond = page.evaluate(
        """() => [document.documentElement, ...document.querySelectorAll("td .actions > *")]
        .filter((each) => each.getBoundingClientRect().left + each.scrollWidth > innerWidth + 1)
        .map((each) => each.outerHTML.slice(0, 80))"""
    )
    assert not beyond, f"{page.url} is wider than the screen: {beyond}"


def follow_folded(page, name):
    """Follow a link that may be in a closed menu."""
    link = page.get_by_role("link", name=name, exact=True, include_hidden=True).first
    link.wait_for(state="attached")
    if not link.is_visible():
        link.locator("xpath=ancestor::details[1]/summary").click()
    link.click()

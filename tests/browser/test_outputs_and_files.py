import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, check_fits, field, press
from tests.support.kept_files import shell

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.slow
def test_outputs_and_files_appear_when_a_watched_run_ends(any_page, server, gate):
    page = any_page
    tasks = [
        {"set_stats": {"data": {"release": "2.0.7", "note": MARKUP, "digest": "f" * 90}}},
        {"set_stats": {"data": {"ports": [80, 443]}, "per_host": True}},
        shell(f"echo '{MARKUP}' > '{MARKUP} #1.html' && seq 9000 > report.csv && mkfifo pipe"),
        gate.task,
    ]
    run = server.start(hosts="localhost", tasks=tasks)
    page.goto(f"/runs/{run['id']}")

    gate.open()

    produced = page.locator("#run-produced")
    for text in ("2.0.7", MARKUP, "ports of localhost", "43.9 kB", "pipe is not a regular file"):
        expect(produced).to_contain_text(text)
    check_fits(page)
    check_accessibility(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="#1.html").click()
    assert download.value.path().read_text() == f"{MARKUP}\n"


def test_the_form_for_a_new_run_takes_patterns(page):
    page.goto("/runs/new?module=raw&args=echo 1 > {{ playbook_dir }}/made.txt")
    page.get_by_text("More options").click()
    field(page, "Files to keep").fill("*.txt\n*.pdf")

    press(page, "Run")

    expect(page.get_by_role("link", name="made.txt")).to_be_visible()
    expect(page.locator("#run-produced")).to_contain_text("*.pdf matches no file")

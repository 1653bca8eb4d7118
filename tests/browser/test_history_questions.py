import json
import platform
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, follow_folded
from tests.support.shop import Shop


@pytest.fixture(scope="module")
def shop(server, tmp_path_factory):
    return Shop.of(server, tmp_path_factory)


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    return started.value.path().read_text()


def test_where_did_i_see_this_error(page, shop):
    page.goto(f"/runs?playbook={shop.playbook}")
    page.get_by_label("Search").fill("连接")
    page.get_by_role("button", name="Filter").click()

    expect(page.locator("tbody mark")).to_have_text(["连接"])
    expect(page.locator("tbody .mono")).to_have_text(shop.complaint)
    assert len(download(page, "Download CSV").splitlines()) == 2
    page.get_by_role("link", name="All hits").click()
    page.get_by_role("link", name=f"Ask the database on {shop.db}").click()
    expect(page.get_by_role("dialog")).to_contain_text(shop.complaint)


def test_it_worked_yesterday_so_what_is_different(page, shop):
    page.goto(shop.bad.path)
    page.get_by_text("More", exact=True).click()
    assert len(json.loads(download(page, "JSON"))["results"]) == 8
    follow_folded(page, "Compare")

    expect(page).to_have_url(re.compile(f"{shop.bad.path}/compare/{shop.good['id']}$"))
    expect(page.locator(".entry", has_text="extra_vars.broken")).to_contain_text(shop.db)
    expect(page.locator(".difference")).to_have_count(3)
    expect(page.locator(".difference .added", has_text="数据库连接失败")).to_be_visible()
    check_accessibility(page)

    page.goto(f"{shop.good.path}/compare")
    expect(page.get_by_text("Nothing to compare with")).to_be_visible()
    page.get_by_label("Compare with run").fill(str(shop.mended["id"]))
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".difference")).to_have_count(2)


def test_what_happened_to_a_host(page, shop):
    page.goto("/hosts")
    expect(page.get_by_role("region", name="Failing now")).to_be_visible()
    listed = page.get_by_role("rowheader").all_inner_texts()
    assert len(listed) == len(set(listed))
    page.get_by_label("Name").fill(shop.tag)
    page.get_by_label("Only failing").check()
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_role("rowheader")).to_have_text([shop.gone])

    page.goto(f"/hosts/{shop.web}")
    expect(page.locator(".facts")).to_contain_text(platform.release())
    expect(page.locator("dt:text('Last reached') + dd time")).to_be_visible()
    page.get_by_role("main").get_by_role("link", name="Changes").click()
    added = ["+release = 2.0", "+release = 2.0", "+release = 1.0"]
    expect(page.locator(".diff .added")).to_have_text(added)
    check_accessibility(page)


def test_is_this_getting_slower_or_flaky(page, shop):
    page.goto(shop.mended.path)
    follow_folded(page, "Trends")

    expect(page.locator(".plot rect")).to_have_count(3)
    expect(page.get_by_role("region", name="on and off")).to_contain_text("Ask the database")
    expect(page.get_by_role("region", name="Slowest tasks")).to_contain_text("Be noisy")
    check_accessibility(page)
    page.locator(".plot [data-status=failed] rect").click()
    expect(page).to_have_url(re.compile(shop.bad.path))


def test_has_anything_drifted(page, shop):
    page.goto(shop.check.path)
    expect(
        page.get_by_text("1 host would change; 1 could be checked only in part, 1 could not")
    ).to_be_visible()
    page.get_by_role("link", name="See the drift").click()

    expect(page.get_by_role("region", name=shop.web)).to_contain_text("-release = by hand")
    expect(page.get_by_role("region", name=shop.db)).to_contain_text("Ansible skips it")
    expect(page.get_by_role("region", name=shop.gone)).to_contain_text("unknown")

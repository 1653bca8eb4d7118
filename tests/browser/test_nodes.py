import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility
from tests.support.redis import Node, Redis


def test_with_no_broker_the_page_says_how_to_add_nodes(page):
    page.goto("/nodes")

    expect(page.get_by_text("PLAYDECK_BROKER_URL")).to_be_visible()


@pytest.mark.slow
def test_the_page_follows_a_node_and_the_broker(new_server, new_visit, tmp_path, request):
    broker = Redis(tmp_path / "redis").start()
    request.addfinalizer(broker.stop)
    node = Node(tmp_path / "node", broker, "dmz", max_runs=3).launch()
    request.addfinalizer(node.destroy)
    server = new_server(**broker.settings).up()
    server.start(module="ping", hosts="localhost", queue="lab")
    page = new_visit(server.url).sign_in(server).page

    page.goto("/nodes")

    expect(page.get_by_role("row", name=node.name)).to_contain_text("up dmz 0 of 3")
    expect(page.get_by_role("row", name="lab none 0 0 1")).to_be_visible()
    check_accessibility(page)
    broker.stop()
    expect(page.get_by_text("The broker cannot be reached")).to_be_visible()

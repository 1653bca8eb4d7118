import pytest

from tests.support.browser import DESKTOP, PHONE, Visit, chromium


@pytest.fixture(scope="package")
def browser():
    # Not for the session: while Playwright is up, no other test could run an asyncio loop.
    with chromium() as running:
        yield running


@pytest.fixture
def new_visit(browser):
    """`new_visit(server.url).sign_in(server, "viewer").page`.

    The test fails on a console error that it does not `tolerate`, or a request to another site.
    """
    visits = []

    def make(url, **options):
        visits.append(Visit(browser, url, **options))
        return visits[-1]

    yield make
    for each in visits:
        each.close()


@pytest.fixture
def visit(new_visit, server):
    return new_visit(server.url).sign_in(server)


@pytest.fixture
def page(visit):
    """The admin's page on the shared server: `page.goto("/runs")`."""
    return visit.page


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def any_page(page, request):
    """The admin's page, once at each width."""
    page.set_viewport_size(request.param)
    return page

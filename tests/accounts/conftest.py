import pytest

from tests.support.light_server import LightServer


@pytest.fixture(scope="session")
def office(tmp_path_factory, provider):
    """A server behind a proxy, with single sign-on. Its runs stay queued, and cost nothing."""
    server = LightServer(
        tmp_path_factory.mktemp("office"),
        env={"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"},
        max_runs=0,
        trusted_proxies=1,
        oidc_issuer=provider,
        oidc_client_id="playdeck",
        oidc_client_secret="the client's secret",
        oidc_roles="ops=editor, devs=operator",
    )
    try:
        yield server.up()
    finally:
        server.destroy()

import subprocess
import sys

import pytest

from tests.support.light_server import LightServer
from tests.support.machine import ROOT, free_port, is_listening
from tests.support.waiting import wait_for


@pytest.fixture(scope="session")
def provider(tmp_path_factory):
    """The address of a real OpenID Connect provider."""
    port = free_port()
    with (tmp_path_factory.mktemp("provider") / "log").open("w") as log:
        command = [sys.executable, "-m", "tests.support.oidc_provider", str(port)]
        process = subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log)
    try:
        wait_for(lambda: is_listening(port), "the provider")
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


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

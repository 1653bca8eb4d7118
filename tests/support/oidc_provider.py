"""Runs oidc-provider-mock on loopback: `python -m tests.support.oidc_provider PORT`."""

import os
import sys
from importlib.metadata import version
from operator import attrgetter

import oidc_provider_mock
from authlib.oauth2.rfc6749 import OAuth2Request
from oidc_provider_mock._app import OpenIDCode
from werkzeug.serving import make_server


def adapt_to_newer_authlib():
    """The mock's last release for Python 3.11 uses names that Authlib has since removed.

    This is the provider's own process, so playdeck's Authlib stays as users install it.
    """
    for name in ("redirect_uri", "data"):
        setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")))
    OpenIDCode.get_client_claims = lambda self, _: {"iss": self.get_jwt_config(None)["iss"]}
    OpenIDCode.resolve_client_private_key = lambda self, _: self.get_jwt_config(None)["key"]


def main():
    if version("oidc-provider-mock").startswith("0.3."):
        adapt_to_newer_authlib()
    os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"  # Plain HTTP, as the mock's own command allows.
    app = oidc_provider_mock.app(require_nonce=True)
    make_server("127.0.0.1", int(sys.argv[1]), app, threaded=True).serve_forever()


if __name__ == "__main__":
    main()

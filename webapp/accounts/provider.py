"""Talking to the OpenID Connect provider, through Authlib."""

import importlib.util
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import current_app
from werkzeug.wrappers import Response

from webapp.core.instance import StartupError
from webapp.core.problems import Forbidden, NotFound, Unavailable
from webapp.core.settings import Settings, settings, this_app

log = logging.getLogger(__name__)

CALLBACK_PATH = "/login/oidc/callback"

_TIMEOUT_SECONDS = 10


def check_provider_settings(config: Settings) -> None:
    if not (config.oidc_issuer or "").startswith(("https://", "http://")):
        raise StartupError("PLAYDECK_OIDC_ISSUER must be a whole address, starting with https://.")
    if not config.oidc_client_id:
        raise StartupError("PLAYDECK_OIDC_ISSUER needs PLAYDECK_OIDC_CLIENT_ID.")
    if "openid" not in config.oidc_scopes.split():
        raise StartupError("PLAYDECK_OIDC_SCOPES must include `openid`.")
    if not all(map(importlib.util.find_spec, ("authlib", "requests"))):
        raise StartupError("Single sign-on needs an extra: pip install 'playdeck[oidc]'.")


def to_provider() -> Response:
    client = _client()
    with _explaining():
        response: Response = client.authorize_redirect(settings().public_url + CALLBACK_PATH)
    return response


def verified_claims() -> dict[str, Any]:
    """Who the provider says has come back to the callback."""
    client, config = _client(), settings()
    with _explaining():
        token = client.authorize_access_token()
        if not token.get("id_token") or not (claims := token.get("userinfo")):
            raise ValueError("it sent no ID token")
        # Some providers keep the profile out of the ID token.
        has_all = claims.keys() >= {config.oidc_username_claim, config.oidc_groups_claim}
        if has_all or "userinfo_endpoint" not in client.server_metadata:
            return dict(claims)
        profile = client.userinfo(token=token)
        if profile.get("sub") != claims["sub"]:
            raise ValueError("its profile is of another user")
        return {**profile, **claims}


def _client() -> Any:
    config = settings()
    if not config.oidc_issuer:
        raise NotFound("Single sign-on is not set up (PLAYDECK_OIDC_ISSUER).")
    if "oidc" not in current_app.extensions:
        from authlib.integrations.flask_client import OAuth

        secret = config.oidc_client_secret
        current_app.extensions["oidc"] = OAuth(this_app()).register(
            "oidc",
            client_id=config.oidc_client_id,
            client_secret=secret.get_secret_value() if secret else None,
            server_metadata_url=config.oidc_issuer.rstrip("/")
            + "/.well-known/openid-configuration",
            client_kwargs={
                "scope": config.oidc_scopes,
                "code_challenge_method": "S256",
                "default_timeout": _TIMEOUT_SECONDS,
            },
        )
    return current_app.extensions["oidc"]


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.warning("The sign-on provider failed: %s", error)
        raise Unavailable(
            "The sign-on provider did not answer as it should. The server's log has the cause."
        ) from None
    except Exception as error:  # Authlib and its JOSE library share no base class.
        log.warning("A single sign-on was refused: %.500r", error)
        was_denied = getattr(error, "error", None) == "access_denied"
        raise Forbidden(
            "The sign-on provider did not let you in."
            if was_denied
            else "The sign-on is stale or could not be verified. Try again; "
            "the server's log has the cause."
        ) from None

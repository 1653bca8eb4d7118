"""Checking the settings for nodes, before anything starts."""

import importlib.util
import re
from urllib.parse import quote, urlsplit

from webapp.core.instance import StartupError
from webapp.core.settings import Settings
from webapp.rundir.queues import NAME_RULE, is_name

_SCHEMES = {"redis": "redis", "rediss": "rediss", "valkey": "redis", "valkeys": "rediss"}


def check_settings(config: Settings) -> None:
    if config.broker_url is None:
        if config.default_queue:
            raise StartupError("PLAYDECK_DEFAULT_QUEUE needs nodes, and so PLAYDECK_BROKER_URL.")
        return
    broker_url(config)
    if config.node_secret is None:
        raise StartupError(
            "PLAYDECK_BROKER_URL needs PLAYDECK_NODE_SECRET, the same on the server and on its "
            "nodes. Make one with `openssl rand -hex 32`."
        )
    if config.default_queue and not is_name(config.default_queue):
        raise StartupError(f"PLAYDECK_DEFAULT_QUEUE: a queue's name has {NAME_RULE}.")
    if not all(map(importlib.util.find_spec, ("celery", "redis"))):
        raise StartupError("Nodes need Celery. Install playdeck with its `nodes` extra.")


def broker_url(config: Settings) -> str:
    """The URL as Redis's client spells it. It may hold a password, so no message repeats it."""
    try:
        parts = urlsplit(config.broker_url.get_secret_value() if config.broker_url else "")
        if parts.hostname and parts.port != 0 and re.fullmatch(r"/?\d*", parts.path):
            login, at, address = parts.netloc.rpartition("@")
            # Celery would take a ; in the password for the start of a second URL.
            netloc = quote(login, safe=":%") + at + address
            return parts._replace(scheme=_SCHEMES[parts.scheme], netloc=netloc).geturl()
    except (ValueError, KeyError):
        pass
    raise StartupError(
        "PLAYDECK_BROKER_URL: give an address such as redis://broker.example.com:6379/0, "
        "or rediss:// for TLS. In a password, write / ? # [ ] % as %2F %3F %23 %5B %5D %25."
    )

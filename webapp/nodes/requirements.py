"""What using nodes takes, checked before anything starts."""

import importlib.util
import re
from urllib.parse import urlsplit

from webapp.instance import StartupError
from webapp.settings import Settings

NAME_RULE = "up to 64 letters, digits and . _ -, and starts with a letter or a digit"

_SCHEMES = {"redis": "redis", "rediss": "rediss", "valkey": "redis", "valkeys": "rediss"}


def is_name(text: str) -> bool:
    """For a queue or a node."""
    return bool(re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", text, re.ASCII))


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
            return parts._replace(scheme=_SCHEMES[parts.scheme]).geturl()
    except (ValueError, KeyError):
        pass
    raise StartupError(
        "PLAYDECK_BROKER_URL: give an address such as redis://broker.example.com:6379/0, "
        "or rediss:// for TLS."
    )

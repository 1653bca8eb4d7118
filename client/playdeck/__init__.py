"""A client for a playdeck server: `Client().run(...)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from playdeck.errors import Error, Refused, Timeout, Unreachable

if TYPE_CHECKING:
    from playdeck.client import Client
    from playdeck.runs import Event, Record, Result, Run

__all__ = [
    "Client",
    "Error",
    "Event",
    "Record",
    "Refused",
    "Result",
    "Run",
    "Timeout",
    "Unreachable",
]
__version__ = "0.5.0"


def __getattr__(name: str) -> Any:
    """Late, so that the server's workers can use `formats` without loading an HTTP library."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"playdeck.{'client' if name == 'Client' else 'runs'}"), name)

"""What a server and its nodes say to each other, and how it is sealed.

The broker is trusted with nothing: it may read, lose, repeat or invent a message. So each one is
encrypted and signed, and says how things are rather than what has changed.
"""

import base64
import hashlib
import json
import zlib
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from cryptography.fernet import Fernet, InvalidToken

from webapp.rundir.halt import Halt

BEAT_SECONDS = 1.0


@dataclass
class JobOffer:
    """To a node, through Celery: a job to hold until the server says go."""

    node: str
    token: str
    """Names this one offer of the job, on this one node."""
    job: str
    events: str
    """The run's event file so far. The node goes on from there, so both files are the same."""
    bundle: bytes = b""


@dataclass
class Orders:
    """To a node, in answer to its report."""

    node: str
    stored: dict[str, int] = field(default_factory=dict)
    """By token: the bytes of its event file that the server has."""
    stored_files: dict[str, int] = field(default_factory=dict)
    """The same for the pack of its files."""
    go: dict[str, str] = field(default_factory=dict)
    """By token: the ticket that the node asked with, so that an old go starts nothing."""
    answers: dict[str, tuple[int, str]] = field(default_factory=dict)
    halts: dict[str, Halt] = field(default_factory=dict)
    cancel: list[str] = field(default_factory=list)
    forget: list[str] = field(default_factory=list)
    """Jobs that the server has settled, or given up."""


@dataclass
class Heartbeat:
    """To the server, at every beat."""

    node: str
    name: str
    version: str
    queues: list[str]
    slots: int
    load: float
    cores: int
    tickets: dict[str, str] = field(default_factory=dict)
    """By token: a random word for each job that waits for its go."""
    started: list[str] = field(default_factory=list)
    is_leaving: bool = False


@dataclass
class Events:
    """To the server: whole lines of a job's event file."""

    node: str
    token: str
    offset: int
    lines: bytes = b""


@dataclass
class Files(Events):
    """The same for the pack of its files. The node holds `end` back until all of that is stored."""


Message = JobOffer | Orders | Heartbeat | Events

# These words are in the directories of runs in flight, so they never change.
_KINDS = {
    "Parcel": JobOffer,
    "Orders": Orders,
    "Report": Heartbeat,
    "Events": Events,
    "Files": Files,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}
_BYTES_FIELD = {JobOffer: "bundle", Events: "lines", Files: "lines"}


class Seal:
    def __init__(self, secret: str) -> None:
        # Slow on purpose: whoever reads the broker can try guesses at leisure.
        keys = hashlib.scrypt(secret.encode(), salt=b"playdeck nodes", n=1 << 14, r=8, p=1)
        self._fernet = Fernet(base64.urlsafe_b64encode(keys[:32]))
        self.namespace = f"playdeck:{keys[32:40].hex()}:"
        """Starts every key in the broker, so that servers with different secrets can share one."""

    def close(self, message: Message) -> bytes:
        head = asdict(message) | {"kind": _KIND_NAMES[type(message)]}
        tail: Any = head.pop(_BYTES_FIELD.get(type(message), ""), b"")
        return self._fernet.encrypt(zlib.compress(json.dumps(head).encode() + b"\n" + tail, 1))

    def open(self, sealed: Any) -> Message | None:
        """None for whatever was not sealed with this secret."""
        try:
            text, _, tail = zlib.decompress(self._fernet.decrypt(sealed)).partition(b"\n")
        except (InvalidToken, TypeError, ValueError):
            return None
        head = json.loads(text)
        if (kind := _KINDS.get(head["kind"])) is None:
            return None
        # A later version may say more.
        head |= {_BYTES_FIELD.get(kind, ""): tail}
        message: Message = kind(**{f.name: head[f.name] for f in fields(kind) if f.name in head})
        return message

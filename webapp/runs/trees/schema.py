"""A tree in a run request, and on a run."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema

from webapp.core.reading.fields import Line, Schema
from webapp.core.storage.database import LARGEST_INTEGER
from webapp.core.web.api_blueprint import Out
from webapp.runs.trees.archive import Contents

_MOST_CHANGES = 1000

ChangeStatus = Literal["added", "modified", "deleted"]


class ChangeIn(Schema):
    path: Line
    status: ChangeStatus


class TreeBase(Schema):
    """What the sender says of a tree. The server cannot check it."""

    commit: str = Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$", description="Its base commit.")
    changes: Annotated[list[ChangeIn], Field(max_length=_MOST_CHANGES, fail_fast=True)] = Field(
        [], description="The files that differ from it."
    )
    more_changes: int = Field(0, ge=0, le=10**9, description="How many more differ.")


class ChangeOut(Out):
    path: str = Field(description="From the top of the tree.")
    status: ChangeStatus = Field(description="How it differs.")


class ClaimOut(Out):
    commit: str = Field(description="The commit that the tree is said to be based on.")
    changes: list[ChangeOut] = Field(description="The files that are said to differ from it.")
    more_changes: int = Field(description="How many more differ, and are not listed.")


class TreeOut(Out):
    sent_by: str = Field(description="Who sent it. A rerun may be another user's.")
    files: int = Field(description="How many files and links it has.")
    size: int = Field(description="Their bytes, unpacked.")
    directory: str = Field(description="The folder in which Ansible runs. Empty for the top.")
    claimed_base: ClaimOut | None = Field(
        description="What the sender's client said of it. The server has not checked this."
    )


@dataclass
class Tree:
    """One that has been checked, or found with an earlier run."""

    asked: str | int
    """What stands for it in the stored request: the digest of its files, or that run's number."""
    key: str
    """It is the same for each run that has this tree, and says nothing about its files."""
    about: TreeOut
    contents: Contents | None = None
    parts: list[str] = field(default_factory=list, repr=False)
    """For one that is not stored yet, its archive in Base64. `contents` is known then too."""


def _upload_or_run(given: Any) -> bytes | int:
    if isinstance(given, str) and given.isascii() and given.isdigit() and len(given) < 20:
        given = int(given)
    if isinstance(given, bytes) or (type(given) is int and 0 < given <= LARGEST_INTEGER):
        return given
    raise ValueError(
        "Send a .tar.gz as a file in a multipart body, as `-F tree=@tree.tar.gz` does, "
        "or give the number of a run whose tree to use."
    )


def _as_stored(tree: Tree | bytes | int) -> str | int | None:
    if isinstance(tree, bytes):
        return None
    return tree.asked if isinstance(tree, Tree) else tree


GivenTree = Annotated[
    Any,
    PlainValidator(_upload_or_run),
    PlainSerializer(_as_stored),
    WithJsonSchema(
        {"anyOf": [{"type": "string", "format": "binary"}, {"type": "integer", "minimum": 1}]}
    ),
]
"""An upload's bytes or a run's number, until a launch puts a `Tree` in its place."""

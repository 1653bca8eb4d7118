"""What a project holds, and which URLs and refs are safe to give to git."""

import os
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from pydantic import AfterValidator, Field, model_validator

from playdeck.formats.project_files import climbs_out
from webapp.common.git_urls import transport_of
from webapp.core.named.schema import ThingIn
from webapp.core.problems import Invalid
from webapp.core.reading.fields import Line, Pasted, Schema
from webapp.core.reading.secrets import Change, Place
from webapp.resources.credentials.schema import CredentialChoice, LongSecret, map_credential

STAY_INSIDE = "The path must be relative, and stay inside the project."

_USER_PART = re.compile(r"\w+://([^/]*)@")
_TOKEN = re.compile(r"gh[pousr]_|github_pat_|gl[a-z]+-|[0-9a-f]{40}$")
# As in git-check-ref-format, less the leading signs that mean something to git's commands.
_NOT_IN_A_REF = re.compile(r"^[-+/]|(^|/)\.|\.\.|@\{|^@$|//|\.lock(/|$)|[/.]$|[\s~^:?*\[\\]")


def check_ref(ref: str) -> str:
    if _NOT_IN_A_REF.search(ref) or not ref.isprintable():
        raise ValueError("Give a branch, a tag or a commit, such as `main` or `v1.2`.")
    return ref


def working_folder(directory: str | None) -> str:
    """A project's `directory` in its shortest spelling, which is empty for the top."""
    folder = os.path.normpath(directory or ".")
    return "" if folder == "." else folder


def _check_url(url: str) -> str:
    user = _USER_PART.match(url)
    if user and (":" in unquote(user[1]) or _TOKEN.match(user[1])):
        raise ValueError(
            "A URL is shown in logs, so it cannot hold a password or a token. "
            "Give that as the `password` of the project's `credential`."
        )
    if transport_of(url) is None:
        raise ValueError(
            "Give a git URL such as https://example.com/team/ops.git or "
            "git@example.com:team/ops.git, or the full path of a repository on the server."
        )
    return url


def _check_directory(path: str) -> str:
    if climbs_out(path):
        raise ValueError(STAY_INSIDE)
    return path


Strategy = Literal["linear", "free", "mitogen"]


class ProjectIn(ThingIn):
    """Give `git_url` or `path`."""

    # Projects were stored with `in_place` before 0.5, where no migration can reach it.
    read_only = ("commit", "synced_at", "sync_error", "config_commit", "config_error", "in_place")

    git_url: Annotated[Line, Pasted, AfterValidator(_check_url)] | None = None
    ref: Annotated[Line, Pasted, AfterValidator(check_ref)] | None = Field(
        None, description="A branch, tag or commit. Without it, the repository's default branch."
    )
    credential: CredentialChoice | None = Field(
        None, description="For the fetch: its `ssh_key`, or its `password` as an HTTPS token."
    )
    path: Line | None = Field(None, description="A folder on the server. For admins only.")
    directory: Annotated[Line, Pasted, AfterValidator(_check_directory)] | None = Field(
        None, description="The folder in which Ansible runs. Without it, the project's top."
    )
    python_requirements: Annotated[Line, Pasted] | None = Field(
        None, description="A pip requirements file, from which the project's runtime is built."
    )
    strategy: Strategy | None = Field(None, description="For the runs that name none.")
    config: Annotated[Line, Pasted] | None = Field(
        None, description="A configuration file in it, which is applied with your rights."
    )
    config_secrets: Annotated[dict[Line, LongSecret], Field(max_length=1000)] = Field(
        {}, description="What the masks in that file stand for, by path: `notifications.chat.url`."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.git_url is None) == (self.path is None):
            raise Invalid("git_url", "Give exactly one of `git_url` and `path`.")
        if self.path and self.ref:
            raise Invalid("ref", "This goes only with `git_url`.")
        for field in ("python_requirements", "config"):
            if climbs_out(os.path.join(self.directory or "", getattr(self, field) or ".")):
                raise Invalid(field, STAY_INSIDE)
        return self


class SyncIn(Schema):
    reinstall: bool = Field(
        False, description="Install all requirements again, also those with a fixed version."
    )


def map_project(body: dict[str, Any], change: Change, place: Place = ()) -> dict[str, Any]:
    """The mapper for the secrets of a project."""
    mapped = dict(body)
    if "credential" in body:
        mapped["credential"] = map_credential(body["credential"], change, (*place, "credential"))
    if supplied := body.get("config_secrets"):
        where = (*place, "config_secrets")
        mapped["config_secrets"] = {k: change((*where, k), v) for k, v in supplied.items()}
    return mapped

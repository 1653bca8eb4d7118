"""Finding a run's files, and saving them in a folder, never outside it."""

import os
import secrets
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from playdeck.cli.following import printable
from playdeck.client import Client
from playdeck.errors import Refused
from playdeck.formats.project_files import is_inside


def kept_files(server: Client, run_id: int, prefix: str = "") -> dict[str, dict[str, Any]]:
    """By path. A pipeline's are those of its steps, each under the step's name."""
    found: dict[str, dict[str, Any]] = {}
    if server.call(f"/runs/{run_id}")["kind"] == "pipeline":
        for step in server.items(f"/runs/{run_id}/steps"):
            if step["started_at"]:
                found |= kept_files(server, step["run_id"], f"{step['name']}/")
            elif step["kept"]:
                click.echo(printable(f"not kept: {step['name']}/: its run is deleted"), err=True)
        return found
    files = f"/runs/{run_id}/files"
    for note in server.call(f"{files}?per_page=1")["left_out"]:
        click.echo(printable(f"not kept: {prefix}{note}"), err=True)
    for each in server.items(files, per_page=1000):
        path = prefix + each["path"]
        found[path] = each | {"path": path, "address": f"{files}/{quote(each['path'])}"}
    return found


def download(server: Client, file: dict[str, Any], folder: Path) -> Path:
    """A file of the same name is replaced, once the new one is whole."""
    target: Path = folder / file["path"]
    if not (is_inside(folder, file["path"]) and is_inside(folder, target.parent.absolute())):
        raise Refused(printable(f"{file['path']} would lead out of {folder}, so it is not saved."))
    draft = target.parent / f".playdeck-{secrets.token_hex(4)}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with server.open(file["address"]) as response, draft.open("xb") as saved:
            shutil.copyfileobj(response, saved)
        if draft.stat().st_size != file["size"]:
            raise ConnectionError("the download broke off")
        draft.replace(target)
    except ConnectionError as error:
        raise server.lost(error) from None
    except OSError as error:
        raise Refused(printable(f"{target} cannot be written: {error.strerror}.")) from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()
    return target

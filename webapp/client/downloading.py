"""Saving a run's files in a folder, and never outside it."""

import os
import secrets
import shutil
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote

from webapp.client.connection import Refused, Server
from webapp.client.following import printable
from webapp.common.project_files import is_inside


def download(server: Server, run_id: int, file: dict[str, Any], folder: Path) -> Path:
    """A file of the same name is replaced, once the new one is whole."""
    target: Path = folder / file["path"]
    if not (is_inside(folder, file["path"]) and is_inside(folder, target.parent.absolute())):
        raise Refused(printable(f"{file['path']} would lead out of {folder}, so it is not saved."))
    draft = target.parent / f".playdeck-{secrets.token_hex(4)}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        address = f"/runs/{run_id}/files/{quote(file['path'])}"
        with server.open(address) as response, draft.open("xb") as saved:
            shutil.copyfileobj(response, saved)
        if draft.stat().st_size != file["size"]:
            raise ConnectionError("the download broke off")
        draft.replace(target)
    except (ConnectionError, TimeoutError, HTTPException) as error:
        raise server.lost(error) from None
    except OSError as error:
        raise Refused(printable(f"{target} cannot be written: {error.strerror}.")) from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()
    return target

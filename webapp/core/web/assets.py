"""Addresses for static files that change with them, so that browsers may keep the files.

The stamp is a folder rather than a query, because a module's own imports must carry it too.
"""

import hashlib
from pathlib import Path
from typing import Any

from flask import Flask, Response, request

_FOR_EVER = "public, max-age=31536000, immutable"


def init_assets(app: Flask) -> None:
    files = sorted(each for each in Path(str(app.static_folder)).rglob("*") if each.is_file())
    digest = hashlib.sha256(b"\0".join(each.read_bytes() for each in files))
    stamp = f"@{digest.hexdigest()[:10]}/"

    @app.url_defaults
    def add_stamp(endpoint: str, values: dict[str, Any]) -> None:
        if endpoint == "static":
            values["filename"] = stamp + values["filename"]

    @app.url_value_preprocessor
    def drop_stamp(endpoint: str | None, values: dict[str, Any] | None) -> None:
        # Any stamp, for a page that was opened before an upgrade.
        if endpoint == "static" and values and values["filename"].startswith("@"):
            values["filename"] = values["filename"].partition("/")[2]

    @app.after_request
    def allow_keeping(response: Response) -> Response:
        if request.path.startswith(f"/static/{stamp}") and response.status_code == 200:
            response.headers["Cache-Control"] = _FOR_EVER
        return response

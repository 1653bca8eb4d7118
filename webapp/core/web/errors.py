"""Answering a refusal or a fault: problem+json for programs, a page for people."""

import errno
import logging
from http import HTTPStatus
from urllib.parse import urlsplit

import sqlalchemy.exc
from flask import Flask, Response, flash, redirect, render_template, request, url_for
from sqlalchemy.orm.exc import ObjectDeletedError, StaleDataError
from werkzeug.exceptions import HTTPException, MethodNotAllowed, RequestEntityTooLarge
from werkzeug.wrappers import Response as AnyResponse

from webapp.core.problems import Conflict, NotSignedIn, Problem, StaleForm, TooLarge, Unavailable
from webapp.core.settings import settings
from webapp.core.web.api_blueprint import Out

log = logging.getLogger(__name__)

PROBLEM_JSON = "application/problem+json"

_FOR_PROGRAMS = ("/api/", "/healthz", "/metrics", "/openapi.json")
_DISK_FULL = "The server's disk is full, so nothing was changed. Free some space and try again."


class FieldErrorOut(Out):
    field: str
    message: str
    line: int | None = None


class ProblemOut(Out):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldErrorOut] | None = None


def init_errors(app: Flask) -> None:
    app.register_error_handler(Exception, _answer)


def _answer(error: Exception) -> AnyResponse:
    problem = _as_problem(error)
    if request.path.startswith(_FOR_PROGRAMS):
        errors = [
            FieldErrorOut(field=field, message=message, line=problem.lines.get(field))
            for field, message in problem.errors
        ]
        body = ProblemOut(
            title=HTTPStatus(problem.status).phrase,
            status=problem.status,
            detail=problem.detail,
            errors=errors or None,
        )
        text = body.model_dump_json(exclude_none=True) + "\n"
        response = Response(text, problem.status, content_type=PROBLEM_JSON)
    elif isinstance(problem, NotSignedIn):
        return _to_sign_in()
    elif isinstance(problem, StaleForm) and (back := _page_of_plain_form()):
        # On an error page, a reload would only send the same stale token again.
        flash("That page was out of date, so nothing was done. Try again.", "error")
        return redirect(back, 303)
    else:
        title = "Not understood" if problem.status == 422 else HTTPStatus(problem.status).phrase
        page = render_template("core/error.html", title=title, problem=problem)
        response = Response(page, problem.status)
    if isinstance(problem, NotSignedIn):
        response.headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, MethodNotAllowed):
        response.headers["Allow"] = ", ".join(error.valid_methods or [])
    if problem.retry_after:
        response.headers["Retry-After"] = str(problem.retry_after)
    return response


def _to_sign_in() -> AnyResponse:
    address = url_for("accounts.login", next=_page_in_view())
    if "HX-Request" in request.headers:
        return Response(headers={"HX-Redirect": address})
    return redirect(address)


def _page_of_plain_form() -> str | None:
    page = None if "HX-Request" in request.headers else _page_in_view()
    return page and "/" + page.lstrip("/\\")  # With two slashes it would name another site.


def _page_in_view() -> str | None:
    """Where to come back to. A form's or a fragment's own address may not be a page."""
    if request.method == "GET" and "HX-Request" not in request.headers:
        return request.script_root + request.full_path.removesuffix("?")
    try:
        page = urlsplit(request.headers.get("HX-Current-URL") or request.referrer or "")
    except ValueError:
        return None
    if page.netloc not in (request.host, urlsplit(settings().public_url).netloc):
        return None
    return f"{page.path}?{page.query}".removesuffix("?") or None


def _as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, RequestEntityTooLarge):
        limit = request.max_content_length
        return TooLarge(f"The request is larger than {limit} bytes (PLAYDECK_MAX_BODY_BYTES).")
    if isinstance(error, HTTPException):
        problem = Problem(_explain(error))
        problem.status = error.code or 500
        return problem
    if _is_about_a_row_that_went(error):
        return Conflict("Another request has just deleted what this one needs.")
    if cause := _passing_trouble(error):
        log.warning("%s %s: %s", request.method, request.path, cause)
        return Unavailable(cause)
    log.error("%s %s failed", request.method, request.path, exc_info=error)
    return Problem("The server failed on this request. Its log has the cause.")


def _explain(error: HTTPException) -> str:
    if isinstance(error, MethodNotAllowed):
        methods = sorted(set(error.valid_methods or []) - {"HEAD", "OPTIONS"})
        return f"This address takes {' or '.join(methods)}, not {request.method}."
    if error.code == HTTPStatus.NOT_FOUND and request.path.startswith("/api/"):
        return "There is no such route. /docs lists them; none ends in a slash."
    return error.description or error.name


def _is_about_a_row_that_went(error: Exception) -> bool:
    code = getattr(getattr(error, "orig", None), "sqlite_errorname", "")
    is_stale = isinstance(error, StaleDataError | ObjectDeletedError | sqlalchemy.exc.NoResultFound)
    return is_stale or code == "SQLITE_CONSTRAINT_FOREIGNKEY"


def _passing_trouble(error: Exception) -> str | None:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return _DISK_FULL
    if isinstance(error, sqlalchemy.exc.TimeoutError):
        return "The database is busy, so nothing was changed. Try again."
    if isinstance(error, sqlalchemy.exc.OperationalError):
        name = getattr(error.orig, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return "The database is locked by another program, so nothing was changed. Try again."
        if name.startswith("SQLITE_FULL"):
            return _DISK_FULL
        if name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")):
            return f"The database cannot be written ({error.orig}). Is the server's disk full?"
    return None

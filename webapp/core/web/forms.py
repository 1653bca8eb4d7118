"""Forms on pages: what was typed, what was wrong with it, and what happens on submit."""

import json
import textwrap
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import yaml
from flask import Response, flash, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from playdeck.formats.text import tidy
from playdeck.formats.yaml_text import QUICK_DUMPER, dump_yaml, load_values
from webapp.core.problems import FieldError, Invalid, Problem
from webapp.core.reading.documents import compose_yaml, parse_json
from webapp.core.reading.text import read_text
from webapp.core.reading.typed_values import yaml_warnings
from webapp.core.sizes import LARGE, size_of
from webapp.core.storage.database import db
from webapp.core.storage.off_loop import grows_with_input

_MOST_WARNINGS, _LONGEST_WARNING = 6, 400


class Form:
    """The submitted fields on a POST, and `initial` otherwise."""

    def __init__(self, initial: Mapping[str, Any] | None = None) -> None:
        self.initial = dict(initial or {})
        self.values: MultiDict[str, Any] = (
            request.form if request.method == "POST" else MultiDict(self.initial)
        )
        self.problem: Problem | None = None
        self.warnings: list[str] = []
        """For the page that follows, if the form is accepted."""
        self.is_sent_by_script = False
        """Whether the page's script may submit it and show the errors without a reload."""
        self.aliases: dict[str, str] = {}
        """The form's names for items of the body's lists, such as `steps.0`."""
        self._placed: set[FieldError] = set()

    @property
    def status(self) -> int:
        """The page's script reads a refusal from the page itself."""
        return self.problem.status if self.problem and "HX-Request" not in request.headers else 200

    def text(self, name: str) -> str:
        value = self.values.get(name)
        return "" if value is None else tidy(str(value))

    def chosen(self, name: str) -> list[str]:
        return [str(each) for each in self.values.getlist(name) if each is not None]

    def checked(self, name: str) -> bool:
        return self.values.get(name) not in (None, False, "", "false")

    def saved(self, prefix: str = "") -> dict[str, Any] | None:
        """The body that its fields were filled from. A query string can give only text."""
        found = self.initial.get(f"{prefix}saved")
        return found if isinstance(found, dict) else None

    def is_untouched(self, *names: str, shown: Mapping[str, Any] | None = None) -> bool:
        """Whether these fields were sent back just as they were shown."""
        before = MultiDict(self.initial if shown is None else shown)
        return request.method == "POST" and all(
            _as_sent(before.getlist(name)) == _as_sent(self.values.getlist(name)) for name in names
        )

    def filled(self, *names: str) -> dict[str, Any]:
        """Those of these fields that are not blank, trimmed."""
        return {name: text for name in names if (text := self.text(name).strip())}

    def upload(self, name: str) -> str | None:
        file = request.files.get(name)
        return tidy(read_text(file.read(), name)) if file and file.filename else None

    def data(self, name: str, is_secret: bool = False) -> Any:
        """A field of YAML or JSON as JSON values; None if it is blank."""
        values = _read_values(self.text(name), name)
        self.check_yaml(name, is_secret)
        return values

    def check_yaml(self, name: str, is_secret: bool = False) -> None:
        """Warn of what YAML does not keep as typed. A field named `secret…` is never quoted."""
        found = yaml_warnings(self.text(name), is_secret or "secret" in name)
        label = name.rpartition(".")[2].replace("_", " ").capitalize()
        self.warnings += [f"{label}: {each}" for each in found]

    def refuse(self, problem: Problem) -> None:
        db.session.rollback()
        problem.errors = [FieldError(self._own_name(name), why) for name, why in problem.errors]
        self.problem = problem

    def _own_name(self, field: str) -> str:
        for path, alias in self.aliases.items():
            if f"{field}.".startswith(f"{path}."):
                return alias + field.removeprefix(path)
        return field

    def errors(self, *names: str) -> list[str]:
        """The messages about these fields and their parts."""
        messages = []
        for error in self.problem.errors if self.problem else []:
            for name in names:
                if error.field == name or error.field.startswith(f"{name}."):
                    self._placed.add(error)
                    part = error.field[len(name) + 1 :]
                    messages.append(_with_place(part, error.message))
        return messages

    def errors_left(self, name: str) -> list[str]:
        """Those about the parts of `name` that no field has shown so far."""
        errors = self.problem.errors if self.problem else []
        left = [e for e in errors if e not in self._placed and f"{e.field}.".startswith(f"{name}.")]
        self._placed.update(left)
        return [_with_place(field[len(name) + 1 :], message) for field, message in left]

    def other_errors(self) -> list[str]:
        """What no field has shown so far."""
        if self.problem is None:
            return []
        if not self.problem.errors:
            return [self.problem.detail]
        left = (each for each in self.problem.errors if each not in self._placed)
        return [_with_place(field.removeprefix("run."), message) for field, message in left]


def _as_sent(values: list[Any]) -> set[str]:
    """What a browser sends for a field that was given these values."""
    given = (each for each in values if each is not None and each is not False)
    texts = ("true" if each is True else tidy(str(each)) for each in given)
    return {text.replace("\0", "\ufffd") for text in texts if text}


@grows_with_input
def _read_values(text: str, field: str) -> Any:
    with suppress(ValueError):
        return parse_json(text)
    compose_yaml(text, field)
    try:  # YAML also has values such as `.nan`, which a request cannot hold.
        return parse_json(json.dumps(load_values(text)))
    except (yaml.YAMLError, ValueError) as error:
        cause = getattr(error, "problem", None) or error
        raise Invalid(field, f"Only plain values can be given here: {cause}.") from None


@grows_with_input
def as_yaml(value: Any) -> str:
    """What `Form.data` reads back as the same value."""
    if value in (None, {}, []):
        return ""
    # The quick one escapes emoji.
    is_large = size_of(value, up_to=LARGE) >= LARGE
    return dump_yaml(value, QUICK_DUMPER if is_large else yaml.SafeDumper).removesuffix("...\n")


def _with_place(part: str, message: str) -> str:
    """`part` is the path to the wrong value, inside a field."""
    places = (
        f"item {int(each) + 1}" if each.isdecimal() else f"`{each}`" for each in part.split(".")
    )
    return f"In {', '.join(places)}: {message}" if part else message


def flash_warnings(warnings: list[str]) -> None:
    """They wait in the cookie, which a browser drops whole if it passes 4 kB."""
    distinct = list(dict.fromkeys(warnings))
    for each in distinct[:_MOST_WARNINGS]:
        flash(textwrap.shorten(each, _LONGEST_WARNING, placeholder="…"), "warning")
    if left := len(distinct[_MOST_WARNINGS:]):
        flash(f"Warnings that are not shown: {left}.", "warning")


def form_page(
    template: str,
    submit: Callable[[Form], str],
    initial: Mapping[str, Any] | None = None,
    /,
    **context: Any,
) -> ResponseReturnValue:
    """Show a form. On a POST, go to the address that `submit` returns, or show its Problem."""
    form = Form(initial)
    form.is_sent_by_script = True
    if request.method == "POST":
        g.accepted_cancels = form.text("accepted_cancels")
        try:
            address = submit(form)
        except Problem as problem:
            form.refuse(problem)
        else:
            flash_warnings(form.warnings)
            if "HX-Request" in request.headers:
                return Response(headers={"HX-Redirect": address})
            return redirect(address, 303)
    return render_template(template, form=form, **context), form.status

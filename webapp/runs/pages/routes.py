from collections.abc import Callable
from urllib.parse import urlencode

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.problems import Conflict, Invalid, Problem, TooBusy
from webapp.reading.fields import Schema, validate
from webapp.runs.answer import AnswerIn, answer_prompt
from webapp.runs.cancel import cancel_run
from webapp.runs.control import catch_up, may_control
from webapp.runs.delete import delete_run
from webapp.runs.find import RunFilter, get_run, list_runs
from webapp.runs.launch import Origin, launch
from webapp.runs.models import Run, Trigger
from webapp.runs.pages import new_run, summary
from webapp.runs.pages.feed import feed_response, result_event
from webapp.runs.pages.result import describe
from webapp.runs.preview import preview_request
from webapp.runs.rerun import RerunIn, rerun
from webapp.web.bodies import from_pairs, read_body, read_query, uploaded_name
from webapp.web.forms import Form, form_page
from webapp.web.paging import Key, next_page
from webapp.web.permissions import Permission, current_actor, requires

pages = Blueprint("runs", __name__)

_PER_PAGE = 50


class FeedQuery(Schema):
    after: Key = 0
    live: bool = False


@pages.get("/runs")
@requires(Permission.READ_RUNS)
def index() -> ResponseReturnValue:
    given = [(name, value) for name, value in request.args.items(multi=True) if value.strip()]
    if len(given) < len(list(request.args.items(multi=True))):
        return redirect(f"{url_for('.index')}?{urlencode(given)}".removesuffix("?"))
    form = Form(request.args.to_dict())
    try:
        wanted = from_pairs(RunFilter, given)
        if "per_page" not in request.args:
            wanted.per_page = _PER_PAGE
        runs = list_runs(wanted)
    except Invalid as problem:
        form.refuse(problem)
        return render_template("runs/index.html", form=form, runs=[], more=None), problem.status
    shown = runs[: wanted.per_page]
    more = next_page(before=shown[-1].id) if len(runs) > len(shown) else None
    return render_template("runs/index.html", form=form, runs=shown, more=more)


@pages.route("/runs/new", methods=["GET", "POST"])
@requires(Permission.RUN_ANYTHING)
def new() -> ResponseReturnValue:
    def start(form: Form) -> str:
        origin = Origin(current_actor(), Trigger.WEB, uploaded_file=uploaded_name("plays_file"))
        return url_for(".show", run_id=launch(new_run.to_launch(form), origin).id)

    return form_page("runs/new.html", start, new_run.first_fields(), **new_run.choices())


@pages.post("/runs/new/curl")
@requires(Permission.RUN_ANYTHING)
def curl() -> str:
    form, command = Form(), None
    try:
        command = new_run.as_curl(new_run.to_request(form))
    except Problem as problem:
        form.refuse(problem)
    return render_template("runs/new.html", form=form, curl=command, **new_run.choices())


@pages.post("/runs/new/hosts")
@requires(Permission.RUN_ANYTHING)
def matching_hosts() -> str:
    try:
        found = preview_request(new_run.to_preview(Form()), current_actor())
    except Problem as problem:
        why = problem.errors[0].message if problem.errors else problem.detail
        return render_template("runs/_matching.html", why_not=why)
    return render_template("runs/_matching.html", hosts=list(found.hosts))


@pages.get("/runs/<int:run_id>")
@requires(Permission.READ_RUNS)
def show(run_id: int) -> str:
    # The page's script sees an event in the run's file before the database has it.
    seen = request.args.get("seen", 0, type=int)
    run = catch_up(get_run(run_id), lambda now: now.last_seq >= seen or now.status.ended)
    return render_template(
        "runs/show.html",
        run=run,
        may_control=may_control(run, current_actor()),
        may_retry=summary.has_hosts_to_retry(run),
        failures=summary.failures(run),
        async_jobs=summary.async_jobs(run),
    )


@pages.get("/runs/<int:run_id>/feed")
@requires(Permission.READ_RUNS)
def feed(run_id: int) -> Response:
    query = read_query(FeedQuery)
    return feed_response(get_run(run_id), query.after, query.live)


@pages.get("/runs/<int:run_id>/results/<int:seq>")
@requires(Permission.READ_RUNS)
def result(run_id: int, seq: int) -> str:
    event = result_event(get_run(run_id), seq)
    return render_template(
        "runs/_result.html", run_id=run_id, event=event, shown=describe(event["result"])
    )


@pages.post("/runs/<int:run_id>/cancel")
@requires(Permission.CONTROL_OWN_RUNS)
def cancel(run_id: int) -> ResponseReturnValue:
    return _act(run_id, lambda run: cancel_run(run, current_actor()))


@pages.post("/runs/<int:run_id>/answer")
@requires(Permission.CONTROL_OWN_RUNS)
def answer(run_id: int) -> ResponseReturnValue:
    return _act(run_id, lambda run: answer_prompt(run, read_body(AnswerIn), current_actor()))


@pages.post("/runs/<int:run_id>/rerun")
@requires(Permission.CONTROL_OWN_RUNS)
def run_again(run_id: int) -> ResponseReturnValue:
    changes = validate(RerunIn, Form().filled("only"))
    return _act(run_id, lambda run: rerun(run, changes, Origin(current_actor(), Trigger.WEB)))


@pages.post("/runs/<int:run_id>/delete")
@requires(Permission.DELETE_RUNS)
def delete(run_id: int) -> ResponseReturnValue:
    delete_run(get_run(run_id), current_actor())
    flash(f"Deleted run {run_id}.")
    return redirect(url_for(".index"), 303)


def _act(run_id: int, action: Callable[[Run], Run]) -> ResponseReturnValue:
    """Go to the run that the action gives, or back to this one with the refusal."""
    try:
        run_id = action(get_run(run_id)).id
    except (Conflict, Invalid, TooBusy) as problem:
        flash(problem.detail, "error")
    return redirect(url_for(".show", run_id=run_id), 303)

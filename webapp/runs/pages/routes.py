from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.common.causes import conditions
from webapp.core.reading.fields import Schema
from webapp.core.storage.off_loop import off_loop
from webapp.core.web.bodies import read_body, read_query
from webapp.core.web.paging import Key
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.rundir.vocabulary import ResultStatus, Status
from webapp.runs.answer import AnswerIn, answer_prompt
from webapp.runs.control import catch_up, may_control
from webapp.runs.delete import delete_run, may_delete
from webapp.runs.find import get_run
from webapp.runs.page_action import act_on_run
from webapp.runs.pages import produced, summary
from webapp.runs.pages.feed import feed_response, result_event
from webapp.runs.pages.result import describe
from webapp.runs.pages.search_highlight import Sought
from webapp.runs.retry import end_of, finished_hosts
from webapp.runs.steps import message_of, steps_of
from webapp.runs.stopping import CancelIn, PauseIn, cancel_run, pause_run, resume_run

pages = Blueprint("runs", __name__)
pages.add_app_template_global(summary.hosts_in_brief)
pages.add_app_template_global(finished_hosts)
pages.add_app_template_global(produced.shown_outputs)
pages.add_app_template_global(produced.shown_files)
pages.add_app_template_global(produced.output_text)
pages.add_app_template_global(message_of)
pages.add_app_template_global(steps_of)

_FAILED = (ResultStatus.FAILED, ResultStatus.IGNORED, ResultStatus.RESCUED)


class FeedQuery(Schema):
    after: Key = 0
    live: bool = False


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
        may_delete=may_delete(run, current_actor()),
        left_to_do=summary.hosts_left_to_do(run),
        has_hosts=summary.has_hosts_to_show(run),
        failures=summary.failures(run),
        has_lost_handlers=run.status is Status.FAILED and end_of(run).get("handlers_due"),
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
    sought, body = Sought(request.args.get("q", "")), event["result"]
    return render_template(
        "runs/_result.html",
        run_id=run_id,
        event=event,
        sought=sought,
        shown=off_loop(describe, body, sought) if sought.text else describe(body),
        verdicts=conditions(body) if event["status"] in _FAILED else [],
    )


@pages.post("/runs/<int:run_id>/cancel")
@requires(Permission.CONTROL_OWN_RUNS)
def cancel(run_id: int) -> ResponseReturnValue:
    return act_on_run(run_id, lambda run: cancel_run(run, read_body(CancelIn), current_actor()))


@pages.post("/runs/<int:run_id>/pause")
@requires(Permission.CONTROL_OWN_RUNS)
def pause(run_id: int) -> ResponseReturnValue:
    return act_on_run(run_id, lambda run: pause_run(run, read_body(PauseIn), current_actor()))


@pages.post("/runs/<int:run_id>/resume")
@requires(Permission.CONTROL_OWN_RUNS)
def resume(run_id: int) -> ResponseReturnValue:
    return act_on_run(run_id, lambda run: resume_run(run, current_actor()))


@pages.post("/runs/<int:run_id>/answer")
@requires(Permission.CONTROL_OWN_RUNS)
def answer(run_id: int) -> ResponseReturnValue:
    return act_on_run(run_id, lambda run: answer_prompt(run, read_body(AnswerIn), current_actor()))


@pages.post("/runs/<int:run_id>/delete")
@requires(Permission.DELETE_RUNS)
def delete(run_id: int) -> ResponseReturnValue:
    delete_run(get_run(run_id), current_actor())
    flash(f"Deleted run {run_id}.")
    return redirect(url_for("history.runs"), 303)

from urllib.parse import urlencode

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.core.problems import Invalid, NotFound
from webapp.core.reading.fields import Schema
from webapp.core.web.bodies import from_pairs, read_query
from webapp.core.web.forms import Form
from webapp.core.web.paging import AfterKey, Key, next_page, page_of
from webapp.core.web.permissions import Permission, requires
from webapp.history import hosts as host_history
from webapp.history.compare import compare, last_successful, outline
from webapp.history.drift import DriftFilter, State, count_states, drift, host_checks
from webapp.history.plot import plot
from webapp.history.run_list import RunSearch, find_runs
from webapp.history.search import HitQuery, hits_in_run
from webapp.history.series import series_of
from webapp.history.summary import summary_of
from webapp.history.trends import TrendQuery, trends
from webapp.runs.diffs import unified
from webapp.runs.find import get_run
from webapp.runs.models import Run
from webapp.runs.recap import totals_of

pages = Blueprint("history", __name__)
pages.context_processor(lambda: {"summary_of": summary_of, "outline": outline, "unified": unified})
pages.add_app_template_global(totals_of)

_RUNS_PER_PAGE = 50
_RESULTS_PER_PAGE = 50


class Baseline(Schema):
    other: Key | None = None


@pages.app_template_global()
def trends_address(run: Run) -> str:
    return url_for("history.show_trends", **series_of(run).model_dump(exclude_defaults=True))


@pages.app_template_global()
def drift_counts(run: Run) -> dict[str, int]:
    checks = host_checks(run)
    return {state.value: count for state, count in count_states(checks).items()} | {
        "in_part": sum(c.state is State.IN_SYNC and bool(c.findings.gaps) for c in checks.values()),
        "changed": sum(bool(each.findings.changed) for each in checks.values()),
    }


@pages.get("/runs")
@requires(Permission.READ_RUNS)
def runs() -> ResponseReturnValue:
    given = [(name, value) for name, value in request.args.items(multi=True) if value.strip()]
    if len(given) < len(list(request.args.items(multi=True))):
        return redirect(f"{url_for('.runs')}?{urlencode(given)}".removesuffix("?"))
    form = Form(request.args.to_dict())
    try:
        wanted = from_pairs(RunSearch, given)
        if "per_page" not in request.args:
            wanted.per_page = _RUNS_PER_PAGE
        found, hits = find_runs(wanted)
    except Invalid as problem:
        form.refuse(problem)
        return render_template("history/runs.html", form=form, runs=[], more=None), problem.status
    shown = found[: wanted.per_page]
    more = next_page(before=shown[-1].id) if len(found) > len(shown) else None
    return render_template("history/runs.html", form=form, runs=shown, hits=hits, more=more)


@pages.get("/hosts")
@requires(Permission.READ_HISTORY)
def hosts() -> str:
    wanted = read_query(host_history.HostFilter)
    page = page_of(host_history.list_hosts(wanted), wanted, lambda h: h.name, lambda h: h)
    failing = [] if request.args else host_history.list_hosts(host_history.HostFilter(failing=True))
    return render_template(
        "history/hosts.html", form=Form(request.args.to_dict()), page=page, failing=failing
    )


@pages.get("/hosts/<path:name>")
@requires(Permission.READ_HISTORY)
def host(name: str) -> str:
    wanted = read_query(host_history.HostResultFilter)
    wanted.per_page = min(wanted.per_page, _RESULTS_PER_PAGE)
    results, more = host_history.host_results(name, wanted)
    return render_template(
        "history/host.html",
        host=host_history.get_host(name),
        gathered=host_history.latest_facts(name),
        results=results,
        more=next_page(before=results[-1].id) if more else None,
    )


@pages.get("/runs/<int:run_id>/hits")
@requires(Permission.READ_RUNS)
def hits(run_id: int) -> str:
    run, wanted = get_run(run_id), read_query(HitQuery)
    found = hits_in_run(run, wanted.q, wanted.after, wanted.per_page + 1)
    page = page_of(found, wanted, lambda hit: hit.seq, lambda hit: hit)
    return render_template("history/hits.html", run=run, q=wanted.q, page=page)


@pages.get("/runs/<int:run_id>/compare")
@requires(Permission.READ_RUNS)
def choose_baseline(run_id: int) -> ResponseReturnValue:
    run, other = get_run(run_id), read_query(Baseline).other
    try:
        baseline = last_successful(run) if other is None else get_run(other)
    except NotFound as problem:
        return render_template("history/compare.html", run=run, why_not=problem.detail)
    return redirect(url_for(".comparison", run_id=run.id, other=baseline.id))


@pages.get("/runs/<int:run_id>/compare/<int:other>")
@requires(Permission.READ_RUNS)
def comparison(run_id: int, other: int) -> str:
    run, baseline = get_run(run_id), get_run(other)
    found = compare(baseline, run, read_query(AfterKey))
    return render_template("history/compare.html", run=run, baseline=baseline, found=found)


@pages.get("/runs/<int:run_id>/drift")
@requires(Permission.READ_RUNS)
def show_drift(run_id: int) -> str:
    run = get_run(run_id)
    found = drift(run, read_query(DriftFilter), worst_first=True)
    return render_template("history/drift.html", run=run, found=found)


@pages.get("/trends")
@requires(Permission.READ_HISTORY)
def show_trends() -> str:
    wanted = read_query(TrendQuery)
    found = trends(wanted)
    return render_template("history/trends.html", series=wanted, found=found, plot=plot(found.runs))

import json
from functools import partial
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.environments.store import environments
from webapp.core.problems import Invalid, NotFound
from webapp.core.reading.fields import Schema
from webapp.core.web.bodies import read_query
from webapp.core.web.forms import Form
from webapp.core.web.paging import AfterKey, Key, next_page, page_of
from webapp.core.web.permissions import Permission, requires
from webapp.history.baseline import failed_hosts_missing, last_successful
from webapp.history.changes import ChangeFilter, is_catching_up, list_changes
from webapp.history.compare import compare, outline
from webapp.history.drift import DriftFilter, State, count_states, drift, host_checks
from webapp.history.fact_counts import count_hosts
from webapp.history.facts import latest_facts, wait_for_facts
from webapp.history.host_results import HostResultFilter, host_results
from webapp.history.hosts import HostFilter, get_host, list_hosts
from webapp.history.plot import plot
from webapp.history.run_list import RunSearch, find_runs, without_listed_steps
from webapp.history.search import HitQuery, hits_in_run
from webapp.history.series import Place, places_of, series_of
from webapp.history.summary import excerpt_of
from webapp.history.trends import TrendQuery, trends
from webapp.runs.diffs import unified
from webapp.runs.find import get_run
from webapp.runs.models import Run
from webapp.runs.recap import totals_of

pages = Blueprint("history", __name__)
pages.context_processor(lambda: {"excerpt_of": excerpt_of, "outline": outline, "unified": unified})
pages.add_app_template_global(totals_of)

_RUNS_PER_PAGE = 50
_RESULTS_PER_PAGE = 50
_FAILING = 10


class Baseline(Schema):
    other: Key | None = None


@pages.app_template_global()
def trends_address(run: Run) -> str:
    unsaid = set() if run.environment or environments.names() else {"environment"}
    series = series_of(run).model_dump(exclude_defaults=True, exclude=unsaid)
    return url_for("history.show_trends", **series)


@pages.app_template_global()
def drift_counts(run: Run) -> dict[str, int]:
    checks = host_checks(run)
    return {state.value: count for state, count in count_states(checks).items()} | {
        "in_part": sum(
            c.state is State.UNKNOWN and c.complete and c.findings.found_in_order
            for c in checks.values()
        ),
        "changed": sum(bool(each.findings.changed) for each in checks.values()),
    }


@pages.app_template_global()
def hosts_address(endpoint: str = "history.hosts", **changes: Any) -> str:
    """The first page of the hosts in view, with these parameters changed."""
    query: dict[str, Any] = request.args.to_dict(flat=False) | {"after": None} | changes
    return url_for(endpoint, **{name: value for name, value in query.items() if value})


@pages.app_template_global()
def fact_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@pages.get("/runs")
@requires(Permission.READ_RUNS)
def runs() -> ResponseReturnValue:
    if tidied := _to_tidy_address():
        return tidied
    form = Form(request.args.to_dict())
    render = partial(
        render_template, "history/runs.html", form=form, environments=environments.names()
    )
    try:
        wanted = read_query(RunSearch)
        if "per_page" not in request.args:
            wanted.per_page = _RUNS_PER_PAGE
        if request.args.keys() <= {"before", "per_page"}:
            wanted.top_level = True
        found, hits = find_runs(wanted)
    except Invalid as problem:
        form.refuse(problem)
        return render(runs=[], more=None), problem.status
    shown = found[: wanted.per_page]
    more = next_page(before=shown[-1].id) if len(found) > len(shown) else None
    return render(runs=without_listed_steps(shown, hits), hits=hits, more=more)


@pages.get("/hosts")
@requires(Permission.READ_HISTORY)
def hosts() -> ResponseReturnValue:
    if tidied := _to_tidy_address():
        return tidied
    filters = request.args.getlist("fact")
    typed = {"facts": ", ".join(request.args.getlist("facts")), "fact": ""}
    form = Form(request.args.to_dict() | typed)
    try:
        wanted = read_query(HostFilter)
    except Invalid as problem:
        form.refuse(problem)
        form.values["fact"] = filters.pop() if filters else ""  # The last is the one just typed.
        page = render_template("history/hosts.html", form=form, kept_filters=filters)
        return page, problem.status
    form.values["facts"] = ", ".join(wanted.facts)
    is_restoring = wanted.uses_facts and not wait_for_facts()
    return render_template(
        "history/hosts.html",
        form=form,
        wanted=wanted,
        kept_filters=wanted.fact,
        page=page_of(list_hosts(wanted), wanted, lambda host: host.name, lambda host: host),
        failing=[] if request.args else list_hosts(HostFilter(failing=True, per_page=_FAILING)),
        counts=count_hosts(wanted, wanted.facts) if wanted.uses_facts else None,
        is_restoring=is_restoring,
    )


@pages.get("/hosts/<path:name>")
@requires(Permission.READ_HISTORY)
def host(name: str) -> str:
    wanted = read_query(HostResultFilter)
    wanted.per_page = min(wanted.per_page, _RESULTS_PER_PAGE)
    results, more = host_results(name, wanted)
    return render_template(
        "history/host.html",
        host=get_host(name),
        changes=None if request.args else list_changes(ChangeFilter(host=name, per_page=5)),
        gathered=latest_facts(name),
        results=results,
        more=next_page(before=results[-1].id) if more else None,
    )


@pages.get("/changes")
@requires(Permission.READ_HISTORY)
def changes() -> ResponseReturnValue:
    if tidied := _to_tidy_address():
        return tidied
    form, page = Form(request.args.to_dict()), None
    try:
        wanted = read_query(ChangeFilter)
        wanted.per_page = min(wanted.per_page, _RESULTS_PER_PAGE)
        page = list_changes(wanted)
    except Invalid as problem:
        form.refuse(problem)
    shown = {"page": page, "environments": environments.names(), "is_behind": is_catching_up()}
    return render_template("history/changes.html", form=form, **shown), 200 if page else 422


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
    missing = failed_hosts_missing(run, baseline)
    return render_template(
        "history/compare.html", run=run, baseline=baseline, found=found, missing=missing
    )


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
    here = Place.of(found.environment, found.inventory)
    anywhere = wanted.model_copy(update=dict.fromkeys(Place._fields))
    return render_template(
        "history/trends.html",
        series=wanted,
        found=found,
        plot=plot(found.runs),
        here=here,
        elsewhere=[each for each in places_of(anywhere) if each != here],
    )


def _to_tidy_address() -> ResponseReturnValue | None:
    """A form of filters sends its blank fields too, and the spaces around what was pasted."""
    sent = list(request.args.items(multi=True))
    given = [(name, value.strip()) for name, value in sent if value.strip()]
    address = f"{request.script_root}{request.path}?{urlencode(given)}".removesuffix("?")
    return redirect(address) if given != sent else None

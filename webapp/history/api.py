from collections.abc import Iterator

from flask import Response

from webapp.core.problems import NotFound
from webapp.core.settings import this_app
from webapp.core.storage.sight import current_sight
from webapp.core.web.api_blueprint import Api, answers
from webapp.core.web.paging import AfterKey, Page, count_fitting, next_page, page_of
from webapp.core.web.permissions import Permission, requires
from webapp.history.baseline import last_successful
from webapp.history.changes import ChangeFilter, HostChangeOut, list_changes
from webapp.history.compare import ComparisonOut, compare
from webapp.history.drift import DriftFilter, DriftOut, drift
from webapp.history.export import HostExport, RunExport, RunExportOut, hosts_csv, run_json, runs_csv
from webapp.history.fact_counts import CountQuery, CountsOut, count_hosts
from webapp.history.facts import FactsOut, latest_facts, wait_for_facts
from webapp.history.host_results import HostResultFilter, HostResultOut, host_results
from webapp.history.hosts import HostFilter, HostOut, get_host, list_hosts
from webapp.history.junit import junit_xml
from webapp.history.report import report_of
from webapp.history.run_list import RunListQuery, find_runs
from webapp.history.search import HitQuery, hits_in_run
from webapp.history.trends import TrendQuery, TrendsOut, trends
from webapp.runs.downloads import broken_off_if_deleted
from webapp.runs.find import get_run
from webapp.runs.show import HitOut, RunOut, show_run, show_runs, size_when_shown

api = Api("history")


@api.get("/runs", section="runs")
@requires(Permission.READ_RUNS)
def index(query: RunListQuery) -> Page[RunOut]:
    """List runs, newest first. A page of large runs has fewer than `per_page`."""
    runs, hits = find_runs(query)
    sizes = [0 if query.brief else size_when_shown(run) for run in runs[: query.per_page]]
    items = show_runs(runs[: count_fitting(sizes)], hits, query.brief)
    return Page(items=items, next=next_page(before=items[-1].id) if runs[len(items) :] else None)


@api.get("/runs/<int:run_id>/hits")
@requires(Permission.READ_RUNS)
def hits(run_id: int, query: HitQuery) -> Page[HitOut]:
    """List every result of a run that holds a text."""
    found = hits_in_run(get_run(run_id), query.q, query.after, query.per_page + 1)
    return page_of(found, query, lambda hit: hit.seq, lambda hit: hit)


@api.get("/runs/<int:run_id>/compare/<int:other>")
@requires(Permission.READ_RUNS)
def compare_runs(run_id: int, other: int, query: AfterKey) -> ComparisonOut:
    """List the results that differ from another run's, and what differs in the request.

    Failures come first. The runs' own times and temporary names do not count. `before`
    is the other run's side.
    """
    run = get_run(run_id)
    return compare(get_run(other), run, query)


@api.get("/runs/<int:run_id>/compare/last-successful")
@requires(Permission.READ_RUNS)
def compare_with_last_successful(run_id: int, query: AfterKey) -> ComparisonOut:
    """Compare a run with the last successful one of the same template or playbook."""
    run = get_run(run_id)
    return compare(last_successful(run), run, query)


@api.get("/runs/<int:run_id>/drift")
@requires(Permission.READ_RUNS)
def read_drift(run_id: int, query: DriftFilter) -> DriftOut:
    """For a run in check mode, list which hosts would change, and how."""
    return drift(get_run(run_id), query)


@api.get("/runs/<int:run_id>/export.json")
@requires(Permission.READ_RUNS)
@answers({200: RunExportOut})
def export_json(run_id: int) -> Response:
    """Give a run with all of its results."""
    pieces = run_json(this_app(), show_run(get_run(run_id)))
    return _download_run(run_id, pieces, "json")


@api.get("/runs/<int:run_id>/junit.xml")
@requires(Permission.READ_RUNS)
@answers({200: "application/xml"})
def export_junit(run_id: int) -> Response:
    """Give a run's results for a CI system."""
    pieces = junit_xml(this_app(), get_run(run_id))
    return _download_run(run_id, pieces, "xml")


@api.get("/runs/<int:run_id>/summary.md")
@requires(Permission.READ_RUNS)
@answers({200: "text/markdown"})
def summary(run_id: int) -> Response:
    """Give a short report for a pull request or a chat."""
    return Response(report_of(get_run(run_id)), mimetype="text/markdown")


@api.get("/runs.csv")
@requires(Permission.READ_HISTORY)
@answers({200: "text/csv"})
def export_csv(query: RunExport) -> Response:
    """Give every run that the filters match, for a spreadsheet."""
    return _download(runs_csv(this_app(), current_sight(), query), "text/csv", "runs.csv")


@api.get("/hosts")
@requires(Permission.READ_HISTORY)
def hosts(query: HostFilter) -> Page[HostOut]:
    """List the hosts of past runs, how each stands, and the facts that you choose."""
    if query.uses_facts:
        wait_for_facts()
    return page_of(list_hosts(query), query, lambda host: host.name, lambda host: host)


@api.get("/hosts.csv")
@requires(Permission.READ_HISTORY)
@answers({200: "text/csv"})
def export_hosts(query: HostExport) -> Response:
    """Give every host that the filters match, for a spreadsheet."""
    if query.uses_facts:
        wait_for_facts()
    return _download(hosts_csv(this_app(), current_sight(), query), "text/csv", "hosts.csv")


@api.get("/host-counts")
@requires(Permission.READ_HISTORY)
def host_counts(query: CountQuery) -> CountsOut:
    """Count the hosts that the filters match, by the values of the facts that you choose."""
    wait_for_facts()
    return count_hosts(query, query.facts)


@api.get("/hosts/<path:name>")
@requires(Permission.READ_HISTORY)
def host(name: str) -> HostOut:
    """Read how a host stands, and when it was last reached."""
    return get_host(name)


@api.get("/hosts/<path:name>/results")
@requires(Permission.READ_HISTORY)
def results(name: str, query: HostResultFilter) -> Page[HostResultOut]:
    """List a host's results across runs, newest first."""
    items, more = host_results(get_host(name).name, query)
    return Page(items=items, next=next_page(before=items[-1].id) if more else None)


@api.get("/hosts/<path:name>/facts")
@requires(Permission.READ_HISTORY)
def facts(name: str) -> FactsOut:
    """Read the latest value of each fact that was gathered from a host."""
    if (found := latest_facts(get_host(name).name)) is None:
        raise NotFound(f"No run has gathered facts from {name}. Run the `setup` module on it.")
    return found


@api.get("/changes")
@requires(Permission.READ_HISTORY)
def changes(query: ChangeFilter) -> Page[HostChangeOut]:
    """List the real changes on hosts, newest first."""
    return list_changes(query)


@api.get("/trends")
@requires(Permission.READ_HISTORY)
def read_trends(query: TrendQuery) -> TrendsOut:
    """Give the durations, outcomes, slowest tasks and flaky tasks of a template or playbook."""
    return trends(query)


def _download_run(run_id: int, pieces: Iterator[str], kind: str) -> Response:
    whole = broken_off_if_deleted(this_app(), run_id, pieces)
    return _download(whole, f"application/{kind}", f"run-{run_id}.{kind}")


def _download(pieces: Iterator[str], media_type: str, filename: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return Response(pieces, mimetype=media_type, headers=headers)

from typing import Any

from flask import Response

from webapp.core.reading.fields import words
from webapp.core.settings import this_app
from webapp.core.web.api_blueprint import Api, Out, answers
from webapp.core.web.paging import AfterName, Page, next_page, page_of
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.credentials.store import credentials
from webapp.runs.answer import AnswerIn, answer_prompt
from webapp.runs.credential_trial import CredentialTestIn, CredentialTestOut, try_credential
from webapp.runs.delete import delete_run
from webapp.runs.downloads import broken_off_if_deleted
from webapp.runs.find import get_run
from webapp.runs.inventory_hosts import inventory_hosts, variables_of
from webapp.runs.reply import reply_with_run
from webapp.runs.request import Patterns
from webapp.runs.results import OutcomesOut, ResultFilter, ResultOut, list_results, outcomes_json
from webapp.runs.show import RunOut, show_run
from webapp.runs.stopping import CancelIn, PauseIn, cancel_run, pause_run, resume_run
from webapp.runs.stream.responses import check_room
from webapp.runs.stream.waiting import WaitQuery

api = Api("runs")


class PatternQuery(AfterName):
    pattern: Patterns = "all"


class InventoryHostOut(Out):
    name: str
    groups: list[str]


@api.get("/inventories/<name>/hosts")
@requires(Permission.EDIT_THINGS)
def hosts(name: str, query: PatternQuery) -> Page[InventoryHostOut]:
    """List a saved inventory's hosts for a pattern, as Ansible resolves it."""
    groups = inventory_hosts(name, ",".join(words(query.pattern)))
    names = sorted(host for host in groups if host > query.after)
    return page_of(names, query, str, lambda host: InventoryHostOut(name=host, groups=groups[host]))


class HostVariablesOut(InventoryHostOut):
    variables: dict[str, Any]


@api.get("/inventories/<name>/hosts/<path:host>")
@requires(Permission.EDIT_THINGS)
def host_of_inventory(name: str, host: str) -> HostVariablesOut:
    """Read one host's variables as they are written, with secrets masked."""
    groups, variables = variables_of(name, host)
    return HostVariablesOut(name=host, groups=groups, variables=variables)


@api.post("/credentials/<name>/test", section="credentials")
@requires(Permission.EDIT_THINGS)
def test(name: str, body: CredentialTestIn) -> CredentialTestOut:
    """Ask a credential's secret stores, as a run would. No secret comes back."""
    saved = credentials.get(name)
    return try_credential(name, credentials.body_of(name, ""), body, saved.saved_by_admin)


@api.get("/runs/<int:run_id>")
@requires(Permission.READ_RUNS)
@answers({200: RunOut, 202: RunOut, 424: RunOut})
def read(run_id: int, query: WaitQuery) -> Response:
    """Read a run, or wait for its end."""
    if query.wait:
        check_room()
    return reply_with_run(get_run(run_id), query)


@api.delete("/runs/<int:run_id>")
@requires(Permission.DELETE_RUNS)
def delete(run_id: int) -> None:
    """Remove an ended run."""
    delete_run(get_run(run_id), current_actor())


@api.get("/runs/<int:run_id>/results")
@requires(Permission.READ_RUNS)
def results(run_id: int, query: ResultFilter) -> Page[ResultOut]:
    """List a run's results in order, one for each task on each host."""
    items, more = list_results(get_run(run_id).id, query)
    return Page(items=items, next=next_page(after=items[-1].seq) if more else None)


@api.get("/runs/<int:run_id>/outcomes")
@requires(Permission.READ_RUNS)
@answers({200: OutcomesOut})
def outcomes(run_id: int) -> Response:
    """Give a run's results by outcome and host."""
    pieces = outcomes_json(this_app(), get_run(run_id).id)
    return Response(broken_off_if_deleted(this_app(), run_id, pieces), mimetype="application/json")


@api.post("/runs/<int:run_id>/cancel")
@requires(Permission.CONTROL_OWN_RUNS)
@answers({202: RunOut})
def cancel(run_id: int, body: CancelIn) -> tuple[RunOut, int]:
    """Stop a run: at once, or after its current task or batch."""
    return show_run(cancel_run(get_run(run_id), body, current_actor())), 202


@api.post("/runs/<int:run_id>/pause")
@requires(Permission.CONTROL_OWN_RUNS)
@answers({202: RunOut})
def pause(run_id: int, body: PauseIn) -> tuple[RunOut, int]:
    """Have a run wait after its current task or batch."""
    return show_run(pause_run(get_run(run_id), body, current_actor())), 202


@api.post("/runs/<int:run_id>/resume")
@requires(Permission.CONTROL_OWN_RUNS)
@answers({202: RunOut})
def resume(run_id: int) -> tuple[RunOut, int]:
    """Go on after a pause, or take back a pause or a cancel that has not yet taken effect."""
    return show_run(resume_run(get_run(run_id), current_actor())), 202


@api.post("/runs/<int:run_id>/answer")
@requires(Permission.CONTROL_OWN_RUNS)
@answers({202: RunOut})
def answer(run_id: int, body: AnswerIn) -> tuple[RunOut, int]:
    """Answer the prompt at which a run waits."""
    return show_run(answer_prompt(get_run(run_id), body, current_actor())), 202

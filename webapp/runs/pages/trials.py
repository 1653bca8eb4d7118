"""The pages that try an inventory or a credential as a run would."""

from flask import Blueprint, render_template, request

from webapp.core.named.account_powers import refuse_key_files
from webapp.core.problems import Problem
from webapp.core.reading.fields import validate
from webapp.core.web.forms import Form
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.credentials import edit_form
from webapp.resources.credentials.schema import SavedCredentialIn
from webapp.resources.credentials.store import credentials
from webapp.resources.inventories.store import inventories
from webapp.runs.credential_trial import CredentialTestIn, try_credential
from webapp.runs.inventory_hosts import inventory_hosts, last_good_list, variables_of

pages = Blueprint("trials", __name__)


@pages.get("/inventories/<name>/hosts")
@requires(Permission.EDIT_THINGS)
def hosts_of_inventory(name: str) -> str:
    thing, form, found = inventories.get(name), Form(request.args.to_dict()), {}
    try:
        found = inventory_hosts(name, form.text("pattern").strip() or "all")
    except Problem as problem:
        form.refuse(problem)
    last = last_good_list(thing) if form.problem and not form.text("pattern").strip() else None
    shown = {"thing": thing, "form": form, "hosts": last.hosts if last else found, "last": last}
    return render_template("runs/inventory_hosts.html", **shown)


@pages.get("/inventories/<name>/variables")
@requires(Permission.EDIT_THINGS)
def variables_of_host(name: str) -> str:
    inventories.get(name)
    try:
        variables, why_not = variables_of(name, request.args.get("host", ""))[1], None
    except Problem as problem:
        variables, why_not = {}, problem.detail
    return render_template("runs/_host_variables.html", variables=variables, why_not=why_not)


@pages.post("/credentials/test")
@requires(Permission.EDIT_THINGS)
def test_credential() -> str:
    """The credential form's Test button. It tries what the form holds, and saves nothing."""
    thing = credentials.get(request.args["name"]) if "name" in request.args else None
    form, outcome = Form(edit_form.fill(thing.masked) if thing else {}), None
    try:
        given = validate(SavedCredentialIn, edit_form.read(form))
        whole = validate(SavedCredentialIn, credentials.with_stored_secrets(given, thing))
        where = validate(CredentialTestIn, form.filled("project", "queue"))
        refuse_key_files(credentials.map_secrets, whole.as_given(), by := current_actor())
        name = thing.name if thing else form.text("name")
        outcome = try_credential(name, whole, where, by.is_admin)
    except Problem as problem:
        form.refuse(problem)
    return render_template(
        "resources/credentials/form.html",
        form=form,
        store=credentials,
        thing=thing,
        outcome=outcome,
    )

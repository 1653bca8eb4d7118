from flask import Blueprint, render_template, request

from webapp.core.audit import Action, AuditFilter, list_entries
from webapp.core.web.bodies import read_query
from webapp.core.web.forms import Form
from webapp.core.web.paging import page_of
from webapp.core.web.permissions import Permission, requires

pages = Blueprint("audit", __name__)


@pages.get("/audit")
@requires(Permission.READ_AUDIT)
def index() -> str:
    wanted = read_query(AuditFilter)
    return render_template(
        "accounts/audit/index.html",
        form=Form(request.args.to_dict()),
        actions={action.value: action.replace("_", " ") for action in Action},
        page=page_of(list_entries(wanted), wanted, lambda entry: entry.id, lambda entry: entry),
    )

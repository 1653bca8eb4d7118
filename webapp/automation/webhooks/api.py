from flask import request

from webapp.automation.templates.store import templates
from webapp.automation.webhooks.models import WebhookOutcome
from webapp.automation.webhooks.receive import list_deliveries, receive
from webapp.core.storage.sight import seeing_everything
from webapp.core.web.api_blueprint import Api, Out, Time, answers
from webapp.core.web.paging import BeforeKey, Page, page_of
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.core.web.receiving import takes_at_least

api = Api("webhooks")

_LARGEST_DELIVERY = 25 << 20  # What GitHub sends at most.


class WebhookDeliveryOut(Out):
    id: int
    received_at: Time
    ref: str | None
    commit: str | None
    outcome: WebhookOutcome
    message: str
    run_id: int | None


@api.post("/templates/<name>/webhook")
@requires(Permission.PUBLIC)
@takes_at_least(_LARGEST_DELIVERY)
@answers({200: WebhookDeliveryOut, 202: WebhookDeliveryOut})
def deliver(name: str) -> tuple[WebhookDeliveryOut, int]:
    """Take a push from GitHub, GitLab, Gitea, Forgejo or Bitbucket.

    The webhook's secret stands in for a token. 202 means that a run was made, 200 that the
    delivery was ignored or its launch refused.
    """
    with seeing_everything():  # Whoever set the secret is an editor wherever the template runs.
        delivery = receive(name, request.headers, request.get_data())
    status = 202 if delivery.outcome is WebhookOutcome.STARTED else 200
    return WebhookDeliveryOut.model_validate(delivery), status


@api.get("/templates/<name>/webhook/deliveries")
@requires(Permission.EDIT_THINGS)
def deliveries(name: str, query: BeforeKey) -> Page[WebhookDeliveryOut]:
    """List what a template's webhook has received, newest first."""
    rows = list_deliveries(
        templates.get_to_edit(name, current_actor()), query.per_page + 1, query.before
    )
    return page_of(rows, query, lambda row: row.id, WebhookDeliveryOut.model_validate)

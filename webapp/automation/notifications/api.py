from webapp.automation.notifications.models import DeliveryStatus
from webapp.automation.notifications.sending import list_deliveries, send_test
from webapp.automation.notifications.store import notifications
from webapp.core.named.api_routes import add_routes
from webapp.core.web.api_blueprint import Api, Out, Time
from webapp.core.web.paging import BeforeKey, Page, page_of
from webapp.core.web.permissions import Permission, requires

api = Api("notifications")
add_routes(api, notifications)


class NotificationDeliveryOut(Out):
    id: int
    run_id: int | None
    status: DeliveryStatus
    attempts: int
    error: str | None
    created_at: Time
    next_attempt_at: Time | None


@api.post("/notifications/<name>/test")
@requires(Permission.EDIT_THINGS)
def test(name: str) -> NotificationDeliveryOut:
    """Send a test message, once. `status` says whether it arrived."""
    return NotificationDeliveryOut.model_validate(send_test(notifications.get(name)))


@api.get("/notifications/<name>/deliveries")
@requires(Permission.EDIT_THINGS)
def deliveries(name: str, query: BeforeKey) -> Page[NotificationDeliveryOut]:
    """List a notification's latest messages, newest first."""
    rows = list_deliveries(notifications.get(name), query.per_page + 1, query.before)
    return page_of(rows, query, lambda row: row.id, NotificationDeliveryOut.model_validate)

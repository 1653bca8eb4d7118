from pydantic import Field

from webapp.core.named.api_routes import add_routes
from webapp.core.reading.fields import Line, Schema
from webapp.core.web.api_blueprint import Api, Out
from webapp.core.web.paging import AfterName, Page, page_of
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.resources.credentials.known_hosts import HostKey, forget_host, host_keys_for
from webapp.resources.credentials.store import credentials

api = Api("credentials")
add_routes(api, credentials)


class HostKeyOut(Out):
    address: str
    type: str
    fingerprint: str
    environment: str | None = Field(description="The environment whose runs know it.")


class ForgetQuery(Schema):
    environment: Line | None = Field(None, description="Without one, an admin forgets it in all.")


@api.get("/known-hosts")
@requires(Permission.EDIT_THINGS)
def known_hosts(query: AfterName) -> Page[HostKeyOut]:
    """List the host keys that runs have learned."""
    keys = [key for key in host_keys_for(current_actor()) if " ".join(key) > query.after]
    return page_of(keys, query, " ".join, _show)


def _show(key: HostKey) -> HostKeyOut:
    return HostKeyOut(**key._asdict() | {"environment": key.environment or None})


@api.delete("/known-hosts/<address>")
@requires(Permission.EDIT_THINGS)
def forget(address: str, query: ForgetQuery) -> None:
    """Forget a host's key, so that the next run accepts its new one."""
    forget_host(address, query.environment, current_actor())

from pydantic import Field

from webapp.common.generated_passwords import password_in
from webapp.core.reading.fields import Line, Schema
from webapp.core.web.api_blueprint import Api, Out, Time
from webapp.core.web.paging import AfterName, Page, page_of
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.runs.passwords.models import GeneratedPassword
from webapp.runs.passwords.store import (
    PasswordIn,
    list_passwords,
    read_password,
    remove_password,
    replace_password,
)

api = Api("passwords")


class InEnvironment(Schema):
    environment: Line | None = Field(None, description="By default, outside of all.")


class ListedPasswordOut(Out):
    path: str = Field(description="From the project's top.")
    environment: str | None = Field(description="Each environment has its own.")
    created_at: Time
    updated_at: Time


class PasswordOut(ListedPasswordOut):
    password: str


def _listed(kept: GeneratedPassword) -> ListedPasswordOut:
    times = {"created_at": kept.created_at, "updated_at": kept.updated_at}
    return ListedPasswordOut(path=kept.path, environment=kept.scope or None, **times)


def _key(kept: GeneratedPassword) -> str:
    return f"{kept.scope}\t{kept.path}"


@api.get("/projects/<name>/passwords", section="projects")
@requires(Permission.EDIT_THINGS)
def index(name: str, query: AfterName) -> Page[ListedPasswordOut]:
    """List the passwords that a project's playbooks have generated."""
    later = [each for each in list_passwords(name, current_actor()) if _key(each) > query.after]
    return page_of(later, query, _key, _listed)


@api.get("/projects/<name>/passwords/<path:path>", section="projects")
@requires(Permission.EDIT_THINGS)
def read(name: str, path: str, query: InEnvironment) -> PasswordOut:
    """Read one password. The audit log notes that."""
    kept = read_password(name, query.environment, path, current_actor())
    return PasswordOut(**dict(_listed(kept)), password=password_in(kept.content))


@api.put("/projects/<name>/passwords/<path:path>", section="projects")
@requires(Permission.EDIT_THINGS)
def replace(name: str, path: str, query: InEnvironment, body: PasswordIn) -> ListedPasswordOut:
    """Set the password that the next runs get."""
    return _listed(replace_password(name, query.environment, path, body.password, current_actor()))


@api.delete("/projects/<name>/passwords/<path:path>", section="projects")
@requires(Permission.EDIT_THINGS)
def remove(name: str, path: str, query: InEnvironment) -> None:
    """Remove a password, so that the next run makes a new one."""
    remove_password(name, query.environment, path, current_actor())

"""Who may launch which template."""

from dataclasses import replace

from webapp.core.problems import Forbidden
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.request import RunRequest


def require_launch(template: str | None, by: Actor) -> None:
    """With None, of a request that names no template. Its environment is not known yet."""
    if by.templates is not None and template not in by.templates:
        listed = ", ".join(by.templates) or "none"
        raise Forbidden(f"This token may launch only these templates: {listed}.")
    replace(by.as_launcher(template), launches=frozenset()).require_somewhere(
        permission_to_launch(template)
    )


def permission_to_launch(template: str | None) -> Permission:
    return Permission.LAUNCH_TEMPLATES if template else Permission.RUN_ANYTHING


def require_powers(request: RunRequest, by: Actor) -> None:
    if not (request.sandbox or by.is_admin):
        raise Forbidden("Only an admin gives a run or a template `sandbox: false`.")

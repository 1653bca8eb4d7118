"""Who may launch what. The imported things go into one environment that only they are in."""

from collections.abc import Iterator

from playdeck.importing.awx.export import Export, in_words, key_of, organization_of, related
from playdeck.importing.outcome import Body, Outcome, Topic, one_line
from playdeck.importing.shared import EVERY_OPERATOR

_ENVIRONMENT = "awx"
_MAY_LAUNCH = {
    "job_template": ("Admin", "Execute", "Job Template Admin"),
    "workflow_job_template": ("Admin", "Execute", "Workflow Admin"),
}


def carry_access(export: Export, outcome: Outcome) -> None:
    holders = {f"@{one_line(each['name'])}": each for each in export.all("teams")}
    if len(holders) < len(teams := export.all("teams")):  # Two organizations have the same one.
        holders = {one_line(f"@{organization_of(each)}-{each['name']}"): each for each in teams}
    holders |= {_user_name(each["username"]): each for each in export.all("users")}
    roles = {
        name: related(each, "roles") for name, each in holders.items() if related(each, "roles")
    }
    if not (roles and outcome.things["templates"]):
        for each in holders.values():
            outcome.note(
                Topic.LEFT_OUT, in_words(each), "It has no role on a template in these files."
            )
        if outcome.things["templates"]:
            outcome.note(Topic.ACCESS, "", EVERY_OPERATOR)
        return
    outcome.add("environments", _ENVIRONMENT, {"members": dict.fromkeys(sorted(roles), "viewer")})
    for body in (*outcome.things["inventories"].values(), *outcome.things["credentials"].values()):
        body["environment"] = _ENVIRONMENT
    for thing in (*export.all("job_templates"), *export.all("workflow_job_templates")):
        launchers = sorted(
            name for name, held in roles.items() if any(_lets_launch(r, thing) for r in held)
        )
        if launchers and (name := outcome.saved("templates", key_of(thing))):
            outcome.things["templates"][name]["launchers"] = launchers
    for about, text in _advice(holders, roles):
        outcome.note(Topic.ACCESS, about, text)


def _user_name(given: str) -> str:
    """With its Windows domain, if it has one, as a suffix."""
    return "@".join(reversed(one_line(given).split("\\")))


def _lets_launch(role: Body, template: Body) -> bool:
    on = role.get("content_object") or {}
    if role["name"] not in _MAY_LAUNCH[template["natural_key"]["type"]]:
        return False
    if on.get("type") == "organization":
        return bool(on["name"] == organization_of(template))
    return key_of(on) == key_of(template)


def _advice(holders: dict[str, Body], roles: dict[str, list[Body]]) -> Iterator[tuple[str, str]]:
    yield (
        "",
        (
            f"All is in the environment {_ENVIRONMENT}, which turns the sandbox on. Its "
            "members see all its runs, "
            "and launch only the templates that list them in `launchers`. Admins can do everything."
        ),
    )
    for name, holder in sorted(holders.items()):
        held = roles.get(name, [])
        if holder.get("is_superuser"):
            yield name, "Was a superuser. Make them an admin, if they should be."
        if any(
            each["name"] not in ("Execute", "Read", "Member", "Use", "Auditor") for each in held
        ):
            yield (
                name,
                f"Could edit, approve or run commands. Make them an editor in {_ENVIRONMENT} "
                "for that.",
            )
        if not name.startswith("@"):
            on = (each.get("content_object") or {} for each in held)
            teams = {key_of(each) for each in on if each.get("type") == "team"}
            groups = [group[1:] for group, team in holders.items() if key_of(team) in teams]
            with_groups = f", with the groups {', '.join(groups)}" if groups else ""
            yield name, f"Make this user{with_groups}. An import makes none."

"""Who single sign-on lets in, and with which role."""

from typing import Any
from urllib.parse import urlsplit

from webapp.accounts.provider import check_provider_settings
from webapp.core.instance import StartupError
from webapp.core.settings import Settings
from webapp.core.web.permissions import Role

_VERIFIED = ("email_verified", "xms_edov")


def check_sso_settings(config: Settings) -> None:
    """At start, so that a mistake does not wait for the first person who signs in."""
    if config.oidc_issuer:
        check_provider_settings(config)
        if not any([_roles_by_group(config), _default_role(config)]):
            raise StartupError(
                "Nobody could use single sign-on. Set PLAYDECK_OIDC_ROLES, such as "
                "`ops=editor,devs=operator`, or PLAYDECK_OIDC_DEFAULT_ROLE."
            )
        if _is_google(config) and config.oidc_default_role and not _domains(config):
            raise StartupError(
                "PLAYDECK_OIDC_DEFAULT_ROLE would let in every Google account. "
                "Set PLAYDECK_OIDC_DOMAINS to your own domain."
            )


def can_make_editors(config: Settings) -> bool:
    if not config.oidc_issuer:
        return False
    return Role.EDITOR in (*_roles_by_group(config).values(), _default_role(config))


def is_in_domains(claims: dict[str, Any], config: Settings) -> bool:
    return not _domains(config) or domain_of(claims, config) in _domains(config)


def domain_of(claims: dict[str, Any], config: Settings) -> str | None:
    """The domain that the provider vouches for."""
    # Anyone can open a private Google account under a work address, but it gets no `hd`.
    if _is_google(config) or claims.get("hd"):
        return str(claims.get("hd") or "").lower() or None
    _, at, domain = str(claims.get("email") or "").rpartition("@")
    # Entra has a claim of its own for this, which it sends if it is asked to.
    is_verified = any(claims.get(each) in (True, "true", "1") for each in _VERIFIED)
    return domain.lower() if at and is_verified else None


def why_not_in_domains(claims: dict[str, Any], config: Settings) -> str:
    if _is_google(config) or domain_of(claims, config) or claims.keys() & _VERIFIED:
        return "Your account is not in a domain that may sign in here."
    return (
        "The provider has not confirmed the domain of your address, which PLAYDECK_OIDC_DOMAINS "
        "needs. An admin can have it send `email` and `email_verified`, or in Entra `xms_edov`."
    )


def groups_of(claims: dict[str, Any], config: Settings) -> list[str]:
    given = claim(claims, config.oidc_groups_claim)
    listed = given if isinstance(given, list) else [given]
    return [each for each in listed if isinstance(each, str)]


def has_too_many_groups(claims: dict[str, Any], config: Settings) -> bool:
    """Above 200 groups, Entra sends none, and only says where they could be fetched."""
    elsewhere = claims.get("_claim_names")
    is_named = isinstance(elsewhere, dict) and config.oidc_groups_claim in elsewhere
    return (is_named or bool(claims.get("hasgroups"))) and not groups_of(claims, config)


def role_of(claims: dict[str, Any], config: Settings) -> Role | None:
    groups = set(groups_of(claims, config))
    # Keycloak sends the path `/ops` for the group `ops`. `/eu/ops` is another group.
    roles = [role for name, role in _roles_by_group(config).items() if groups & {name, f"/{name}"}]
    return max(roles, key=lambda role: role.rank, default=_default_role(config))


def claim(claims: Any, path: str) -> Any:
    """A claim by its name, or by a dotted path such as `realm_access.roles`."""
    if not isinstance(claims, dict):
        return None
    first, dot, rest = path.partition(".")
    return claims.get(path) if path in claims or not dot else claim(claims.get(first), rest)


def _roles_by_group(config: Settings) -> dict[str, Role]:
    pairs = [each.rpartition("=") for each in config.oidc_roles.split(",") if each.strip()]
    if not all(group.strip() for group, _, _ in pairs):
        raise StartupError("PLAYDECK_OIDC_ROLES takes pairs, such as `ops=editor,devs=operator`.")
    return {group.strip(): _role(role, "PLAYDECK_OIDC_ROLES") for group, _, role in pairs}


def _default_role(config: Settings) -> Role | None:
    name = config.oidc_default_role
    return _role(name, "PLAYDECK_OIDC_DEFAULT_ROLE") if name else None


def _role(name: str, setting: str) -> Role:
    try:
        return Role(name.strip())
    except ValueError:
        raise StartupError(f"{setting}: `{name}` is not one of {', '.join(Role)}.") from None


def _domains(config: Settings) -> set[str]:
    return {each.strip().lstrip("@").lower() for each in config.oidc_domains.split(",")} - {""}


def _is_google(config: Settings) -> bool:
    return urlsplit(config.oidc_issuer or "").hostname == "accounts.google.com"

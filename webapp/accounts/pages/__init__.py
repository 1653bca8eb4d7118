"""The pages for signing in, one's own account, the users and the audit."""

from flask import Blueprint
from flask.blueprints import BlueprintSetupState

from webapp.accounts.pages import account, audit, sign_in, users
from webapp.accounts.sso_rules import check_sso_settings

pages = Blueprint("account_pages", __name__)


@pages.record_once
def _register(state: BlueprintSetupState) -> None:
    check_sso_settings(state.app.config["PLAYDECK"])
    # On the application itself: nested blueprints would get this one's name before their own.
    for module in (sign_in, account, users, audit):
        state.app.register_blueprint(module.pages)

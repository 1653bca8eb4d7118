from flask import Blueprint

from webapp.automation.launching.going_on import maybe_undone
from webapp.automation.pipelines.graph import columns_of

pages = Blueprint("pipelines", __name__)
pages.add_app_template_global(columns_of)
pages.add_app_template_global(maybe_undone)

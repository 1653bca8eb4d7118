"""The page of one run, and the pages that try a saved thing as a run would."""

from webapp.runs.pages import trials
from webapp.runs.pages.routes import pages

pages.register_blueprint(trials.pages)

__all__ = ["pages"]

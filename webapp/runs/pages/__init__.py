"""The pages of runs: the history, the form for a new one, and one run, live."""

from webapp.runs.pages.routes import pages

__all__ = ["pages"]

"""The page of one run, live; and the hosts that a saved inventory would give a run."""

from webapp.runs.pages.routes import pages

__all__ = ["pages"]

"""The page of one run, live; and those that try an inventory or a credential as a run would."""

from webapp.runs.pages.routes import pages

__all__ = ["pages"]

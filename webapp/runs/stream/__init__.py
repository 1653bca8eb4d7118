"""Watching a run: tailing its event file while it lives, replaying it from the database after."""

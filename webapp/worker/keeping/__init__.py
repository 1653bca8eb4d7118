"""Keeping the files that a run has written."""

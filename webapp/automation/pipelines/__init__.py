"""Carrying a pipeline out, step by step. `launching` accepts it."""

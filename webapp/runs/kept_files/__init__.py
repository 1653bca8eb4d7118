"""The files that are kept with a run."""

"""Importing what `awx export` prints."""

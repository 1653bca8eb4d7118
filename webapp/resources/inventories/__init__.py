"""Inventories: hosts given as data or as a file's text, saved or in place."""

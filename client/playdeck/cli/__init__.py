"""The `playdeck` command."""

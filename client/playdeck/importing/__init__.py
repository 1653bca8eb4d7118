"""Turning another server's export into a configuration, for `playdeck config import`."""

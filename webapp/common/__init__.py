"""Helpers that the server, a worker and the client share. They use only the standard library."""

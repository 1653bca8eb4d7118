"""Credentials: passwords, keys, vault passwords and secret environment variables."""

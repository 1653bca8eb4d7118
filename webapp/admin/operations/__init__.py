"""Keeping a server: health, metrics, backups, retention and the doctor."""

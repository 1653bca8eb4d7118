"""playdeck: a small Ansible server."""

__version__ = "0.4.0"

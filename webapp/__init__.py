"""playdeck: a small Ansible server."""

__version__ = "0.1.0"

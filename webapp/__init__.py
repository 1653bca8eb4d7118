"""playdeck: a small Ansible server."""

__version__ = "0.3.0"

"""playdeck: a small Ansible server."""

__version__ = "0.5.0"

"""Helpers that the server, a worker and the client share. They know nothing of Flask or Ansible."""

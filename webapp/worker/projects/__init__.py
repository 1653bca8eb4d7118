"""Bringing a project to a run: git, ansible-galaxy, and the bundle for another machine."""

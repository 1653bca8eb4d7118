"""Async jobs: what Ansible leaves running on a host, which playdeck follows to its end."""

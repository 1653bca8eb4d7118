"""Projects: the folders and repositories that playbooks come from."""

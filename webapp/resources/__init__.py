"""The saved things that a run draws on: credentials, projects and inventories."""

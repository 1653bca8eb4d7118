"""The process of one run. It knows its directory and its job, and nothing of Flask or SQLite."""

"""What stands between a request and its start: a second person, a dry run, a time, a freeze."""

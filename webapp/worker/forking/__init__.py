"""Starting runs by forking processes that have already loaded what the runs need."""

UNFIT = b"unfit"
"""What a fork server says before it exits, if it cannot serve its configuration."""

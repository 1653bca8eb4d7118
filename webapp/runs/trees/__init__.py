"""A working tree: a folder that is sent with a run, in place of a project's files."""

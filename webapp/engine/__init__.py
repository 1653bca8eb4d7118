"""The processes that start jobs: the server's one engine, and the agent on each node."""

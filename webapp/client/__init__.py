"""The command-line client. It imports only click and the standard library, to start quickly."""

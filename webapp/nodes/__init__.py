"""Nodes: other machines that take runs. This is what the server and a node have in common."""

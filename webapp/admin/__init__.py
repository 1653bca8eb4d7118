"""Looking after the server: operations, the list of nodes, and the home page."""

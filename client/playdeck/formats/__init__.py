"""How users' files are read and written. The server shares these, so that the two agree."""

"""What the server shows about its nodes, the other machines that take runs."""

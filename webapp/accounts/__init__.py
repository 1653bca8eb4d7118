"""Users, tokens and sign-in."""

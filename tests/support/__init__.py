"""Real servers, and helpers to drive them."""

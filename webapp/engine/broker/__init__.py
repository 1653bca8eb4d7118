"""What the engine and its nodes say to each other, and the broker that carries it."""

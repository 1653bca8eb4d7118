"""`playdeck run --tree`: listing a folder, packing it, and sending it."""

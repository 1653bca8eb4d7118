"""What inventories, credentials and the other named things have in common."""

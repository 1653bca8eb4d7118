"""The one process that starts runs, copies their events into the database, and settles them."""

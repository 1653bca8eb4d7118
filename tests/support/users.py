"""Users of each role, and their tokens."""

import uuid

from tests.support.client import Client, expect

PASSWORD = "correct horse battery"


def new_user(server, role, name=None, **fields):
    """Create a user, and return a client with their token. Its `name` is the user's.

    Pass `password=PASSWORD` for one who signs in.
    """
    name = name or f"{role}-{uuid.uuid4().hex[:8]}"
    server.save(f"/users/{name}", role=role, **fields)
    return new_token(server, name)


def new_token(server, user, **limits):
    """A client with a new token of this user: `new_token(server, "admin", templates=["x"])`."""
    made = expect(server.post(f"/users/{user}/tokens", json={"name": "test"} | limits), 201)
    client = Client(server.url, made["token"])
    client.name, client.url = user, server.url
    client.token, client.token_id = made["token"], made["id"]
    return client
